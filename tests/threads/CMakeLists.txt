# Many threads at once: on a GPU if there is one, and in the emulator under each sanitizer.
set(internals ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/gpu)

if(VPIPE_HAVE_CUDA)
  add_executable(vpipe-threads-gpu many_threads.cpp)
  target_include_directories(vpipe-threads-gpu PRIVATE ${internals})
  target_link_libraries(vpipe-threads-gpu PRIVATE vpipe_test_support vpipe CUDA::cudart_static)
  add_test(NAME gpu.threads COMMAND vpipe-threads-gpu 40)
  set_tests_properties(gpu.threads PROPERTIES SKIP_RETURN_CODE 77)
endif()

# All the host's code is compiled again, with the emulator's queues and the kernel that sets a batch's flag, since
# they order its accesses. The other kernels come from vpipe_emulated as they are: they run on fibers.
get_target_property(host vpipe_core SOURCES)
list(TRANSFORM host PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(runtime ${VPIPE_GPU_SOURCES})
list(FILTER runtime INCLUDE REGEX "/runtime/")
list(APPEND host ${runtime} ../emulator/grid.cpp ../emulator/memory.cpp ../emulator/streams.cpp)
list(FILTER host EXCLUDE REGEX "/analysis/")

# A folder compiles several times faster as one unit.
foreach(source ${host})
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(folder ${folder} NAME)
  string(APPEND includes_${folder} "#include \"${source}\"\n")
  list(APPEND folders ${folder})
endforeach()
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(CONFIGURE OUTPUT whole_${folder}.cpp CONTENT "${includes_${folder}}")
  list(APPEND units ${CMAKE_CURRENT_BINARY_DIR}/whole_${folder}.cpp)
endforeach()

foreach(sanitizer thread address)
  set(target vpipe-threads-${sanitizer})
  add_executable(${target} many_threads.cpp ${units})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} PRIVATE ${internals})
  target_compile_definitions(${target} PRIVATE VPIPE_VERSION="" VPIPE_GPU_BUILD="")
  target_compile_options(${target} PRIVATE -O0 -g1 -fsanitize=${sanitizer} -Wno-unknown-pragmas -Wno-subobject-linkage)
  target_link_options(${target} PRIVATE -fsanitize=${sanitizer})
  target_link_libraries(${target} PRIVATE vpipe_test_support vpipe_emulated Boost::headers spdlog::spdlog)
  # Before GCC 14, the sanitizers cannot start where Linux randomises addresses widely.
  add_test(NAME emulated.threads_under_${sanitizer}_sanitizer COMMAND setarch -R $<TARGET_FILE:${target}>)
endforeach()
