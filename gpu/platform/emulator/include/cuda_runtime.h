#pragma once

// Enough of CUDA C++ for an application's own simple kernel, launched with cudaLaunchKernelEx.

#include "gpu/platform/emulator/simt.cuh"

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
  unsigned x;
  unsigned y;
};

/// Blocks are one-dimensional, and whole warps.
struct cudaLaunchConfig_t {
  dim3 gridDim{};
  dim3 blockDim{};
  std::size_t dynamicSmemBytes = 0;
  cudaStream_t stream = nullptr;
};

#define threadIdx dim3(vpipe::simt::thread(), 0)
#define blockIdx dim3(vpipe::simt::block_x(), vpipe::simt::block_y())

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  return vpipe::emulator::launch([=] { kernel(arguments...); }, config->gridDim.x, config->gridDim.y,
                                 config->blockDim.x, config->stream);
}
