# With VPIPE_PYTHON this is the package that pip installs. Otherwise it is for the tests, and runs on the emulator.
if(VPIPE_PYTHON)
  set(required REQUIRED)
  set(library vpipe)
else()
  set(library vpipe_emulated)
endif()

find_package(Python 3.10 ${required} COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3.1 CONFIG QUIET ${required})
endif()
if(NOT nanobind_FOUND)
  message(STATUS "vpipe: skipping the Python module's tests, which need tests/python/requirements.txt")
  return()
endif()

nanobind_add_module(vpipe_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN vpipe)
vpipe_add_sources(vpipe_python analysis.cpp encoder.cpp module.cpp recording.cpp
  recording_batch.cpp transcode.cpp values.cpp)
get_target_property(nanobind_library vpipe_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(vpipe_python PRIVATE vpipe_io_alone ${library})
# Our copy of the CUDA runtime must not stand in for PyTorch's, nor theirs for ours.
target_link_options(vpipe_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(vpipe_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY vpipe)

if(VPIPE_PYTHON)
  install(TARGETS vpipe_python LIBRARY DESTINATION vpipe COMPONENT python)
  add_custom_target(vpipe_wheel)
  add_dependencies(vpipe_wheel vpipe_python)
  foreach(command vpipe_cli vpipe_nvenc)
    if(TARGET ${command})
      add_dependencies(vpipe_wheel ${command})
    endif()
  endforeach()
  if(VPIPE_PYTHON_NOTICES)
    install(DIRECTORY ${VPIPE_PYTHON_NOTICES}/ DESTINATION vpipe/notices COMPONENT python)
  endif()
endif()

# So that this folder of the build can be on PYTHONPATH.
file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} vpipe/*.py*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/vpipe)
foreach(source ${python_sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()
