# Many threads at once: on a GPU if there is one, and in the emulator under each sanitizer.
if(VPIPE_HAVE_CUDA)
  add_executable(vpipe-threads-gpu many_threads.cpp)
  target_link_libraries(vpipe-threads-gpu PRIVATE vpipe_test_support vpipe CUDA::cudart_static)
  add_test(NAME gpu.threads COMMAND vpipe-threads-gpu 40)
  set_tests_properties(gpu.threads PROPERTIES SKIP_RETURN_CODE 77)
endif()

# All the host's code is compiled again, with the emulator's queues and the kernel that sets a batch's flag, since
# they order its accesses. The other kernels come from vpipe_emulated as they are: they run on fibers.
set(runtime ${VPIPE_GPU_SOURCES})
list(FILTER runtime INCLUDE REGEX "/runtime/|/backend/.*cpp$|/h264/[^/]*cpp$")
set(emulator ${PROJECT_SOURCE_DIR}/gpu/platform/emulator)
set(host ${VPIPE_CORE_SOURCES} ${runtime} ${emulator}/grid.cpp ${emulator}/memory.cpp ${emulator}/streams.cpp)
set_source_files_properties(${runtime} PROPERTIES LANGUAGE CXX)

foreach(sanitizer thread address)
  set(target vpipe-threads-${sanitizer})
  add_executable(${target} many_threads.cpp)
  vpipe_add_sources(${target} ${host})
  target_compile_definitions(${target} PRIVATE VPIPE_VERSION="" VPIPE_GPU_BUILD="" VPIPE_GPU_TARGETS="90")
  target_compile_options(${target} PRIVATE -O0 -g1 -fsanitize=${sanitizer} -Wno-unknown-pragmas)
  target_link_options(${target} PRIVATE -fsanitize=${sanitizer})
  target_link_libraries(${target} PRIVATE vpipe_test_support vpipe_emulated Boost::headers spdlog::spdlog)
  # Before GCC 14, the sanitizers cannot start where Linux randomises addresses widely.
  add_test(NAME emulated.threads_under_${sanitizer}_sanitizer COMMAND setarch -R $<TARGET_FILE:${target}>)
endforeach()
