// All that the benchmark needs of CUDA. A build without nvcc has only `host_memory`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace vpipe::tools {

using Buffer = std::unique_ptr<std::uint8_t, void (*)(std::uint8_t*)>;
using CudaStream = std::unique_ptr<void, void (*)(void*)>;

[[nodiscard]] inline Buffer host_memory(std::size_t bytes) {
  return {new std::uint8_t[bytes], [](std::uint8_t* data) { delete[] data; }};
}

[[nodiscard]] Buffer pinned_memory(int gpu, std::size_t bytes);

/// Blocks until the copy is on the device.
[[nodiscard]] Buffer device_copy(int gpu, const Buffer& pinned, std::size_t bytes);

/// A stream that does not synchronise with the default one.
[[nodiscard]] CudaStream cuda_stream(int gpu);

}  // namespace vpipe::tools
