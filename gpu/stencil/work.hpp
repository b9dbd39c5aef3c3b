#pragma once

#include <cuda_runtime_api.h>

#include "gpu/stencil/iterate.hpp"
#include "gpu/stencil/rows.hpp"

namespace vpipe::gpu {

/// What one call of the stencil is to do.
struct StencilWork {
  Rows plane;
  Rows result;
  int width;
  int height;
  int iterations;
  int fused;

  [[nodiscard]] int passes() const { return (iterations - 1) / fused + 1; }

  /// The iterations that are left after `pass` passes.
  [[nodiscard]] int left_after(int pass) const {
    return static_cast<int>(std::max<std::int64_t>(iterations - std::int64_t{pass} * fused, 0));
  }

  [[nodiscard]] StencilPass pass(int index, const Rows& from, const Rows& to) const {
    return {from, to, width, height, std::min(left_after(index), fused)};
  }

  /// The pitch of the rows in our own buffers, which start on a sector of device memory.
  [[nodiscard]] std::size_t pitch() const { return (sizeof(float) * width + 31) / 32 * 32; }

  void copy(const Rows& from, const Rows& to, RowRange rows, cudaStream_t stream) const;
};

}  // namespace vpipe::gpu
