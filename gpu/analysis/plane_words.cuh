#pragma once

#include <cstdint>

#include "gpu/warp/samples.cuh"
#include "src/analysis/planes.hpp"

namespace vpipe::gpu {

/// The four samples from (x, y) on, in a plane of any alignment. They must have three before them in their
/// row, and four after them. Above and below the plane they repeat its edge.
VPIPE_DEVICE Word inner_word_of(const SamplePlane& plane, int x, int y) {
  const std::uint8_t* first = row_of(plane, clamp(y, 0, plane.height - 1)) + x;
  const auto skew = static_cast<int>(reinterpret_cast<std::uintptr_t>(first) & 3);
  return simt::funnel_right(word_at(first - skew), word_at(first - skew + 4), 8 * skew);
}

/// Reads those four samples at any `x`. No byte outside the plane's rows is read.
VPIPE_DEVICE Word word_of(const SamplePlane& plane, int x, int y) {
  if (x >= 3 && x + 8 <= plane.width) return inner_word_of(plane, x, y);
  const std::uint8_t* row = row_of(plane, clamp(y, 0, plane.height - 1));
  return make_word([&](int i) { return row[clamp(x + i, 0, plane.width - 1)]; });
}

}  // namespace vpipe::gpu
