#pragma once

// Stands for gpu/platform/cuda/driver.hpp. No driver knows an emulated stream.

#include <cuda_runtime_api.h>

namespace vpipe::gpu {

inline constexpr bool kEmulated = true;

inline void load_kernels() {}

inline void* context_of(cudaStream_t /*stream*/) {
  return nullptr;
}

}  // namespace vpipe::gpu
