#include "gpu/backend/qp_maps.hpp"

#include <algorithm>

#include "gpu/runtime/pointers.hpp"

namespace vpipe::gpu {

void QpMaps::prepare(const Directions& directions) {
  const std::span offsets = directions.qp_offsets;
  if (offsets.empty()) return;
  const bool on_device = directions.qp_memory == Memory::device;
  if (on_device) {
    const DeviceScope scope(gpu_);
    require_on_device(&offsets.front(), &offsets.back(), kAnyGpu, "the QP map");
  }
  if (auto& maps = on_device ? on_device_ : mapped_; !maps)
    maps.emplace(on_device ? pools_.device : pools_.mapped, slots_, size_.macroblocks());
}

const float* QpMaps::take(std::int64_t frame, const Directions& directions, cudaStream_t stream) {
  const std::span offsets = directions.qp_offsets;
  if (offsets.empty()) return nullptr;
  if (directions.qp_memory != Memory::device)
    return std::ranges::copy(offsets, (*mapped_)[frame]).out - offsets.size();
  float* const copy = (*on_device_)[frame];
  check(cudaMemcpyAsync(copy, offsets.data(), offsets.size_bytes(), cudaMemcpyDefault, stream),
        "copy a QP map in");
  return copy;
}

}  // namespace vpipe::gpu
