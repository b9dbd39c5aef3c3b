#include <cuda_runtime_api.h>

#include "emulator.hpp"

using vpipe::emulator::Fault;
using vpipe::emulator::options;

namespace {
thread_local int current_device = 0;
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle: it belongs to another device";
    default:
      return "invalid argument";
  }
}

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = options().fault == Fault::old_driver ? 11040 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (options().fault == Fault::old_driver) return cudaErrorInsufficientDriver;
  if (options().fault == Fault::no_device || options().gpus < 1) return cudaErrorNoDevice;
  *count = options().gpus;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= options().gpus) return cudaErrorInvalidDevice;
  *properties = {"emulated GPU", options().fault == Fault::unsupported_gpu ? 6 : 9, 0,
                 options().memory_bytes};
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= options().gpus) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}
