# Looks for nvcc. Sets VPIPE_HAVE_CUDA, and the architectures unless the user named them.

set(VPIPE_HAVE_CUDA OFF)
if(VPIPE_CUDA)
  # NVIDIA's packages install to /usr/local/cuda without touching PATH.
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT VPIPE_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "vpipe: building without CUDA; video will be encoded through libavcodec")
  return()
endif()

# A GPU runs the machine code of an earlier one of its major version, except on Jetson. Later GPUs compile the PTX.
# CMake 3.22's enable_language would append to a variable named `architectures`, and then fail.
set(vpipe_architectures 75-real 80-real 90)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(INSERT vpipe_architectures 2 87-real)
endif()
# CUDA 12.8 and later know Blackwell, which would otherwise compile the PTX for seconds at each cold start.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE vpipe_known_gpus ERROR_QUIET)
if(vpipe_known_gpus MATCHES sm_100 AND vpipe_known_gpus MATCHES sm_120)
  list(APPEND vpipe_architectures 100-real 120-real)
endif()

if(CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
elseif(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CUDA_ARCHITECTURES ${vpipe_architectures} CACHE STRING "CUDA architectures")
  enable_language(CUDA)
else()
  # The cache is the parent's, and gets nvcc's default as it would without us.
  enable_language(CUDA)
  set(VPIPE_NVCC_DEFAULT_ARCHITECTURE "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
endif()
# 52 is the default that a parent which enabled CUDA itself gets before CUDA 13. Our kernels cannot run there.
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "${VPIPE_NVCC_DEFAULT_ARCHITECTURE}" OR CMAKE_CUDA_ARCHITECTURES STREQUAL 52)
  set(CMAKE_CUDA_ARCHITECTURES ${vpipe_architectures})
endif()

find_package(CUDAToolkit 11.8 REQUIRED)
set(VPIPE_HAVE_CUDA ON)
