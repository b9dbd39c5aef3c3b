# The program needs no more than the shared libraries export, or this fails to link.
add_executable(vpipe-on-shared-libraries $<TARGET_OBJECTS:vpipe_cli_objects> $<TARGET_OBJECTS:vpipe_tools>)
set_target_properties(vpipe-on-shared-libraries PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vpipe-on-shared-libraries PRIVATE vpipe_io_shared spdlog::spdlog)

# Only so that clang-tidy knows their flags: the tests build them elsewhere.
add_library(vpipe_users OBJECT EXCLUDE_FROM_ALL c/user.c cpp/user.cpp)
target_link_libraries(vpipe_users PRIVATE vpipe_headers)

set(environment VPIPE_BUILD_DIR=${PROJECT_BINARY_DIR} VPIPE_CCACHE=${VPIPE_CCACHE} CC=${CMAKE_C_COMPILER}
  CXX=${CMAKE_CXX_COMPILER} CUDACXX=${CMAKE_CUDA_COMPILER}
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs PYTHONDONTWRITEBYTECODE=1)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(topic installed source)
  add_test(NAME packaging.${topic} COMMAND Python3::Interpreter -m unittest --verbose test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(packaging.${topic} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK \\(skipped")
endforeach()
set_tests_properties(packaging.source PROPERTIES COST 200)  # It is the slowest test, and must start first.
