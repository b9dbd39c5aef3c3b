find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# The tests preload these into vpipe.
add_library(vpipe-early-thread MODULE early_thread.cpp)
add_library(vpipe-fake-camera MODULE ../live/fake_camera.cpp)
add_library(vpipe-sync-spy MODULE sync_spy.cpp)
foreach(module vpipe-early-thread vpipe-fake-camera vpipe-sync-spy)
  target_compile_options(${module} PRIVATE -O0)
  target_link_libraries(${module} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# The tests of live work are in ../live, and those of file formats in ../formats. They share this folder's harness.
set(folders tests/programs tests/live tests/formats tools/measure)
list(TRANSFORM folders PREPEND ${PROJECT_SOURCE_DIR}/)
list(JOIN folders : path)
set(environment VPIPE_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${path} PYTHONDONTWRITEBYTECODE=1)
foreach(topic excerpts clips library live_servers live_sources live_clocks header_extras live_hls timing hevc depth containers losses live_outputs
    live_operation pictures colours broadcast stills values batch inputs rates segments replacing players profile gpu
    several_gpus samples process camera curves hard_clips libavcodec outputs privacy config bench compare judge
    quickstart timestamp layers kernel_limits nvdec)  # The slowest first.
  add_test(NAME programs.${topic} COMMAND Python3::Interpreter -m unittest --verbose test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # When unittest skips a whole module, it runs no test.
  set_tests_properties(programs.${topic} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK \\(skipped" TIMEOUT 600)
endforeach()
