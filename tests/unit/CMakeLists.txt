# The same tests run in the emulator and, if there is one, on a GPU. They compile faster unoptimised.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_library(vpipe_api_tests OBJECT callback_test.cpp compression_test.cpp conformance_test.cpp directions_test.cpp
  gop_parallel_test.cpp encoder_test.cpp hevc_test.cpp long_term_test.cpp lossy_link_test.cpp motion_test.cpp rate_test.cpp
  structure_test.cpp ../support/conformance.cpp)
target_link_libraries(vpipe_api_tests PUBLIC vpipe_catch vpipe_test_support)

# The serial coder reads the kernels' tables as plain C++.
add_library(vpipe_serial_cabac OBJECT ../support/serial_cabac.cpp)
target_include_directories(vpipe_serial_cabac PRIVATE ${PROJECT_SOURCE_DIR}/gpu/platform/emulator/include)
target_compile_definitions(vpipe_serial_cabac PRIVATE VPIPE_EMULATED)

add_executable(vpipe-tests-emulated
  cabac_test.cpp color_test.cpp conversion_test.cpp depth_test.cpp emulator_test.cpp guest_test.cpp headers_test.cpp intra_order_test.cpp intra_test.cpp
  plan_test.cpp profile_test.cpp runtime_test.cpp several_gpus_test.cpp stamp_test.cpp trellis_test.cpp ../support/lone_picture.cpp)
vpipe_add_emulated_kernels(vpipe-tests-emulated ../support/caller_kernels.cu)
target_compile_options(vpipe-tests-emulated PRIVATE -Wno-unknown-pragmas)  # The trellis test includes a kernel's header.
target_link_libraries(vpipe-tests-emulated PRIVATE vpipe_api_tests vpipe_serial_cabac vpipe_test_support vpipe_emulated)
add_test(NAME emulated.conformance COMMAND vpipe-tests-emulated [conformance])
add_test(NAME emulated.units COMMAND vpipe-tests-emulated ~[conformance]~[crowded])

add_library(vpipe_needs_gpu OBJECT ../support/needs_gpu.cpp)
target_link_libraries(vpipe_needs_gpu PUBLIC vpipe_catch vpipe_headers)

if(VPIPE_HAVE_CUDA)
  add_executable(vpipe-tests-gpu cabac_test.cpp color_test.cpp conversion_test.cpp depth_test.cpp guest_test.cpp intra_order_test.cpp intra_test.cpp runtime_test.cpp
    stamp_test.cpp ../support/caller_kernels.cu ../support/lone_picture.cpp)
  target_link_libraries(vpipe-tests-gpu PRIVATE
    vpipe_api_tests vpipe_serial_cabac vpipe_needs_gpu vpipe_test_support vpipe CUDA::cudart_static)
  add_test(NAME gpu.units COMMAND vpipe-tests-gpu ~[conformance]~[crowded])
  add_test(NAME gpu.conformance_and_same_bytes
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_bytes.sh $<TARGET_FILE:vpipe-tests-gpu> $<TARGET_FILE:vpipe-tests-emulated>)
  set_tests_properties(gpu.units gpu.conformance_and_same_bytes PROPERTIES SKIP_RETURN_CODE 77)
else()
  add_test(NAME gpu COMMAND sh -c "echo skipped: built without CUDA; exit 77")
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()
