#pragma once

// Stands for gpu/platform/cuda/driver.hpp.

#include <cuda_runtime_api.h>

namespace vpipe::gpu {

inline constexpr bool kEmulated = true;

inline void load_kernels() {}

/// Null for a primary context.
void* context_of(cudaStream_t stream);

}  // namespace vpipe::gpu
