#pragma once

#include <cuda_runtime_api.h>

namespace vpipe::emulator {

inline int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

/// For a call that CUDA forbids while a graph is captured. If one is, that capture is then invalid.
bool breaks_a_capture();

}  // namespace vpipe::emulator
