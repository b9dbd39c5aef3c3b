find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# The emulator's thread-local memory is of the fast kind, for which a module that is loaded late needs room.
set(environment GLIBC_TUNABLES=glibc.rtld.optional_static_tls=2000000 PYTHONDONTWRITEBYTECODE=1
  VPIPE_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs)

function(vpipe_add_gstreamer_test name plugin)
  if(TARGET ${plugin})
    add_test(NAME gstreamer.${name} COMMAND Python3::Interpreter -m unittest --verbose ${ARGN}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    list(APPEND environment VPIPE_GST_PLUGIN=$<TARGET_FILE:${plugin}>)
  else()
    add_test(NAME gstreamer.${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: the element was not built")
  endif()
  set_tests_properties(gstreamer.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600
    SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK \\(skipped;skipped: the element was not built")
endfunction()

vpipe_add_gstreamer_test(emulated vpipe_gst_emulated test_streams test_control test_captions test_hevc test_launch)
vpipe_add_gstreamer_test(gpu vpipe_gst test_streams test_control test_captions test_hevc)
