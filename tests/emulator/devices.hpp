#pragma once

#include <cuda_runtime_api.h>

namespace vpipe::emulator {

inline int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

}  // namespace vpipe::emulator
