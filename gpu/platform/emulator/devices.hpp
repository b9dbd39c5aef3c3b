#pragma once

#include <cuda_runtime_api.h>

namespace vpipe::emulator {

inline int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

/// What a thread works in. Streams and events belong to the one in which they were made.
struct Context {
  int device = 0;
  void* handle = nullptr;  ///< Null for the device's primary context.

  friend bool operator==(const Context&, const Context&) = default;
};

Context& current_context();

/// For a call that CUDA forbids while a graph is captured. If one is, that capture is then invalid.
bool breaks_a_capture();

}  // namespace vpipe::emulator
