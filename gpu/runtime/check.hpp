#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "vpipe/error.hpp"

namespace vpipe::gpu {

/// `action` completes "the GPU failed to ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the application's next check would find our error.
  throw Error(std::string("the GPU failed to ") + action + ": " + cudaGetErrorString(status));
}

}  // namespace vpipe::gpu
