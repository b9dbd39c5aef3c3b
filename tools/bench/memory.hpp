// The benchmarks' memory and streams. A build without nvcc has only `host_memory`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace vpipe::tools {

using Buffer = std::unique_ptr<std::uint8_t, void (*)(std::uint8_t*)>;
using CudaStream = std::unique_ptr<void, void (*)(void*)>;

[[nodiscard]] inline Buffer host_memory(std::size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::uint8_t*>(memory), [](std::uint8_t* data) { std::free(data); }};
}

[[nodiscard]] Buffer pinned_memory(int gpu, std::size_t bytes);
[[nodiscard]] Buffer device_memory(int gpu, std::size_t bytes);

/// Returns the memory that all processes together hold on the GPU.
[[nodiscard]] std::int64_t used_device_bytes(int gpu);

/// Blocks until the copy is on the device.
[[nodiscard]] Buffer device_copy(int gpu, const Buffer& pinned, std::size_t bytes);

/// A stream that does not synchronise with the default one.
[[nodiscard]] CudaStream cuda_stream(int gpu);

}  // namespace vpipe::tools
