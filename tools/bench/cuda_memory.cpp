#include <cuda_runtime_api.h>

#include <string>

#include "memory.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw Error(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
}

void use(int gpu) {
  check(cudaSetDevice(gpu), "select the GPU");
}

}  // namespace

Buffer pinned_memory(int gpu, std::size_t bytes) {
  use(gpu);
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable), "pin memory for the clip");
  return {static_cast<std::uint8_t*>(memory), [](std::uint8_t* data) { cudaFreeHost(data); }};
}

Buffer device_copy(int gpu, const Buffer& pinned, std::size_t bytes) {
  use(gpu);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate device memory for the clip");
  Buffer copy(static_cast<std::uint8_t*>(memory), [](std::uint8_t* data) { cudaFree(data); });
  check(cudaMemcpy(memory, pinned.get(), bytes, cudaMemcpyHostToDevice), "upload the clip");
  return copy;
}

CudaStream cuda_stream(int gpu) {
  use(gpu);
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "create a CUDA stream");
  return {created, [](void* stream) { cudaStreamDestroy(static_cast<cudaStream_t>(stream)); }};
}

}  // namespace vpipe::tools
