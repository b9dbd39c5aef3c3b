find_package(CLI11 2 REQUIRED)
find_package(toml11 REQUIRED)

# The programs' sources are compiled once, and linked against libvpipe and against its emulated twin.
add_library(vpipe_tools STATIC)
vpipe_list_sources(sources tools/common tools/common/arguments)
vpipe_add_sources(vpipe_tools ${sources})
target_link_libraries(vpipe_tools PUBLIC vpipe_io_alone spdlog::spdlog Threads::Threads
  PRIVATE CLI11::CLI11 toml11::toml11)

add_library(vpipe_cli_objects OBJECT)
vpipe_list_sources(sources tools/cli)
vpipe_add_sources(vpipe_cli_objects ${sources})
add_library(vpipe_bench_objects OBJECT)
vpipe_add_sources(vpipe_bench_objects
  bench/analyze.cpp bench/clip.cpp bench/main.cpp bench/measurements.cpp bench/report_files.cpp bench/run.cpp)
target_link_libraries(vpipe_cli_objects PUBLIC vpipe_tools)
target_link_libraries(vpipe_bench_objects PUBLIC vpipe_tools)
if(VPIPE_NVENC)
  vpipe_add_sources(vpipe_bench_objects bench/through_nvenc.cpp)
  target_link_libraries(vpipe_bench_objects PRIVATE PkgConfig::VPIPE_FFNVCODEC)
  # NVENC's structures end in reserved members.
  target_compile_options(vpipe_bench_objects PRIVATE -Wno-missing-field-initializers)
else()
  vpipe_add_sources(vpipe_bench_objects bench/no_nvenc.cpp)
endif()

function(vpipe_add_program target name objects library)
  add_executable(${target})
  vpipe_add_sources(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE ${objects} vpipe_tools vpipe_io_alone ${library})
endfunction()

# What calls CUDA is compiled for each twin.
set(cuda_bench bench/cuda_memory.cpp bench/experiments/completion.cpp bench/experiments/reduce.cpp
  bench/experiments/rig.cpp bench/experiments/stencil.cpp bench/experiments/transfer.cpp)
set(bench_kernel bench/experiments/job_kernel.cu)

vpipe_add_program(vpipe_cli vpipe vpipe_cli_objects vpipe)
if(VPIPE_HAVE_CUDA)
  vpipe_add_program(vpipe_bench vpipe-bench vpipe_bench_objects vpipe ${cuda_bench} ${bench_kernel})
  target_compile_options(vpipe_bench PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_link_libraries(vpipe_bench PRIVATE CUDA::cudart_static)
else()
  vpipe_add_program(vpipe_bench vpipe-bench vpipe_bench_objects vpipe bench/no_cuda.cpp)
endif()

if(TARGET vpipe_emulated)
  vpipe_add_program(vpipe_cli_emulated vpipe-emulated vpipe_cli_objects vpipe_emulated)
  vpipe_add_program(vpipe_bench_emulated vpipe-bench-emulated vpipe_bench_objects vpipe_emulated ${cuda_bench})
  vpipe_add_emulated_kernels(vpipe_bench_emulated ${bench_kernel})
endif()

if(VPIPE_NVENC)
  vpipe_link_nvenc(vpipe_bench vpipe)
  if(TARGET vpipe_emulated)
    vpipe_link_nvenc(vpipe_bench_emulated vpipe_emulated)
  endif()
endif()

if(VPIPE_PYTHON)
  install(TARGETS vpipe_cli RUNTIME DESTINATION vpipe/bin COMPONENT python)
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/samples ${PROJECT_BINARY_DIR}/samples)
