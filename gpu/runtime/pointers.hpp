#pragma once

// A kernel that reads a wrong pointer takes the whole context down, so the driver is asked first.

#include <string>
#include <string_view>

#include "gpu/runtime/owners.hpp"

namespace vpipe::gpu {

inline cudaPointerAttributes attributes_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "look up a pointer");
  return attributes;
}

inline constexpr int kAnyGpu = -1;  ///< Memory that is only copied may lie on any GPU.

/// Throws `UsageError` unless `gpu` can read the bytes at `first` and `last`.
inline void require_on_device(const void* first, const void* last, int gpu, std::string_view what) {
  const cudaPointerAttributes start = attributes_of(first);
  if (start.type == cudaMemoryTypeUnregistered)
    throw UsageError(std::string(what) + " is not in device memory: is it on the host, or freed?");
  if (start.type == cudaMemoryTypeDevice && gpu != kAnyGpu && start.device != gpu) {
    throw UsageError(std::string(what) + " is on cuda:" + std::to_string(start.device) +
                     ", not on cuda:" + std::to_string(gpu));
  }
  if (attributes_of(last).type != start.type)
    throw UsageError(std::string(what) + " runs past the end of its memory: check its size and pitch");
}

}  // namespace vpipe::gpu
