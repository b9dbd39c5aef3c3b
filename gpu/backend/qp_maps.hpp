#pragma once

#include <optional>

#include "gpu/runtime/slab.hpp"
#include "src/image/geometry.hpp"
#include "vpipe/directions.hpp"

namespace vpipe::gpu {

/// Keeps the caller's QP offsets until their frames are coded. The first map of each kind of memory
/// allocates.
class QpMaps {
 public:
  QpMaps(Pools& pools, const Geometry& size, int gpu, int slots)
      : pools_(pools), size_(size), gpu_(gpu), slots_(slots) {}

  /// Checks and allocates, before any work is on the caller's stream.
  void prepare(const Directions& directions);

  /// Copies the offsets to where kernels can read them. Offsets on the device are copied on `stream`, and
  /// that device must be current.
  const float* take(std::int64_t frame, const Directions& directions, cudaStream_t stream);

 private:
  Pools& pools_;
  Geometry size_;
  int gpu_;
  int slots_;
  std::optional<Slab<float>> on_device_;
  std::optional<Slab<float>> mapped_;  ///< A kernel reads each offset once, so uploading would save nothing.
};

}  // namespace vpipe::gpu
