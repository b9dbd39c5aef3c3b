# The same tests run in the emulator and, if there is one, on a GPU. They compile faster unoptimised.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)
set(sources look_ahead_test.cpp stages_test.cpp stencil_test.cpp)

add_executable(vpipe-analysis-tests-emulated ${sources})
vpipe_add_emulated_kernels(vpipe-analysis-tests-emulated ../support/caller_kernels.cu)
target_link_libraries(vpipe-analysis-tests-emulated PRIVATE vpipe_catch vpipe_test_support vpipe_emulated)
add_test(NAME emulated.analysis COMMAND vpipe-analysis-tests-emulated)
set_tests_properties(emulated.analysis PROPERTIES ENVIRONMENT VPIPE_EMULATOR_GPUS=3)

if(VPIPE_HAVE_CUDA)
  add_executable(vpipe-analysis-tests-gpu ${sources} ../support/caller_kernels.cu)
  target_link_libraries(vpipe-analysis-tests-gpu PRIVATE vpipe_needs_gpu vpipe_test_support vpipe CUDA::cudart_static)
  add_test(NAME gpu.analysis COMMAND vpipe-analysis-tests-gpu)
  set_tests_properties(gpu.analysis PROPERTIES SKIP_RETURN_CODE 77)
endif()
