# The emulator's thread-local memory is of the fast kind, for which a module that is loaded late needs room.
set(environment GLIBC_TUNABLES=glibc.rtld.optional_static_tls=2000000 PYTHONDONTWRITEBYTECODE=1
  PYTHONPATH=${PROJECT_BINARY_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests/programs)
foreach(topic analysis cuda encoder hevc ray survival transcode videos webrtc write writer)
  if(TARGET vpipe_python)
    get_directory_property(python DIRECTORY ${PROJECT_SOURCE_DIR}/bindings/python DEFINITION Python_EXECUTABLE)
    add_test(NAME python.${topic} COMMAND ${python} -m unittest --verbose test_${topic}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  else()
    add_test(NAME python.${topic} COMMAND ${CMAKE_COMMAND} -E echo "skipped: there is no nanobind")
  endif()
  set_tests_properties(python.${topic} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300
    SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK \\(skipped;skipped: there is no nanobind")
endforeach()
set_tests_properties(python.ray PROPERTIES COST 100)  # It is slow, and must not start last.
