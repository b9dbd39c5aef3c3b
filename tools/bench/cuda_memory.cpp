#include <cuda_runtime_api.h>

#include "gpu/runtime/check.hpp"
#include "tools/bench/memory.hpp"

namespace vpipe::tools {
namespace {

using gpu::check;

void use(int gpu) {
  check(cudaSetDevice(gpu), "start");
}

}  // namespace

Buffer pinned_memory(int gpu, std::size_t bytes) {
  use(gpu);
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable), "pin host memory");
  return {static_cast<std::uint8_t*>(memory), [](std::uint8_t* data) { cudaFreeHost(data); }};
}

Buffer device_memory(int gpu, std::size_t bytes) {
  use(gpu);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate memory");
  return {static_cast<std::uint8_t*>(memory), [](std::uint8_t* data) { cudaFree(data); }};
}

std::int64_t used_device_bytes(int gpu) {
  use(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "count its memory");
  return static_cast<std::int64_t>(total - free);
}

Buffer device_copy(int gpu, const Buffer& pinned, std::size_t bytes) {
  Buffer copy = device_memory(gpu, bytes);
  check(cudaMemcpy(copy.get(), pinned.get(), bytes, cudaMemcpyHostToDevice), "take the input");
  return copy;
}

CudaStream cuda_stream(int gpu) {
  use(gpu);
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "create a stream");
  return {created, [](void* stream) { cudaStreamDestroy(static_cast<cudaStream_t>(stream)); }};
}

}  // namespace vpipe::tools
