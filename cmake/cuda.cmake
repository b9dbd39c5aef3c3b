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
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(architectures 75-real 80-real 90)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    list(INSERT architectures 2 87-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures")
endif()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
enable_language(CUDA)
find_package(CUDAToolkit 11.8 REQUIRED)
set(VPIPE_HAVE_CUDA ON)
