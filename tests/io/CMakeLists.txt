# What the programs' tests cannot pin down from outside. They compile faster unoptimised.
add_executable(io_tests bottleneck_test.cpp decoding_test.cpp deep_input_test.cpp inputs_test.cpp drift_test.cpp live_test.cpp
  reports_test.cpp sharing_test.cpp steering_test.cpp timing_test.cpp url_test.cpp writing_test.cpp)
target_compile_options(io_tests PRIVATE -O0)
target_link_libraries(io_tests PRIVATE vpipe::io vpipe_test_support vpipe::vpipe vpipe_catch PkgConfig::judges)
add_test(NAME io COMMAND io_tests)
