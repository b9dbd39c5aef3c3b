# These tests are callers like any other: they load the library that vpipe-run puts in front. The libvpipe that they
# compare it with is always the emulated one, which writes a GPU's bytes.
add_executable(vpipe-nvenc-tests calls_test.cpp client.cpp control_test.cpp hevc_test.cpp streams_test.cpp)
target_compile_options(vpipe-nvenc-tests PRIVATE -O0 -Wno-missing-field-initializers)
target_link_libraries(vpipe-nvenc-tests PRIVATE
  vpipe_catch vpipe_test_support vpipe_emulated PkgConfig::VPIPE_FFNVCODEC ${CMAKE_DL_LIBS})
add_dependencies(vpipe-nvenc-tests vpipe_nvenc vpipe_nvenc_emulated)
add_test(NAME nvenc.api.emulated COMMAND ${PROJECT_BINARY_DIR}/vpipe-run-emulated $<TARGET_FILE:vpipe-nvenc-tests>)
add_test(NAME nvenc.api.gpu COMMAND ${PROJECT_BINARY_DIR}/vpipe-run --force $<TARGET_FILE:vpipe-nvenc-tests>)
set_tests_properties(nvenc.api.emulated PROPERTIES TIMEOUT 600)
set_tests_properties(nvenc.api.gpu PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

add_library(vpipe-fake-driver MODULE fake_driver.cpp)
target_link_libraries(vpipe-fake-driver PRIVATE vpipe_headers PkgConfig::VPIPE_FFNVCODEC)
set_target_properties(vpipe-fake-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# PyAV is in the interpreter that the Python module's tests use.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
foreach(topic clients run)
  add_test(NAME nvenc.${topic} COMMAND Python::Interpreter -m unittest --verbose test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(nvenc.${topic} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK \\(skipped" ENVIRONMENT
    "VPIPE_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs;PYTHONDONTWRITEBYTECODE=1")
endforeach()
