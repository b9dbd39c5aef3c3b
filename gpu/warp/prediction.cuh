#pragma once

#include "gpu/warp/samples.cuh"
#include "src/lookahead/motion_vector.hpp"

namespace vpipe::gpu {

/// Interpolates four chroma samples bilinearly, to eighths of a sample. `four(column, row)` gives those from
/// 0 or 1 past the vector's whole part.
template <class Four>
VPIPE_DEVICE Word interpolate_chroma(MotionVector vector, Four four) {
  constexpr Word kEven = 0x00ff00ff;
  const int fx = vector.x() & 7;
  const int fy = vector.y() & 7;
  Word even = 0x00200020;
  Word odd = even;
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const int weight = row == 0 ? 8 - fy : fy;
    const Word right = four(1, row);
    even += (four(0, row) & kEven) * ((8 - fx) * weight) + (right & kEven) * (fx * weight);
    odd += (right & kEven) * ((8 - fx) * weight) + (right >> 8 & kEven) * (fx * weight);
  }
  return (even >> 6 & kEven) | (odd << 2 & ~kEven);
}

/// The weighted mean of two predictions, in which `b` has `weight_q6`.
VPIPE_DEVICE Word blend(Word a, Word b, int weight_q6) {
  constexpr Word kEven = 0x00ff00ff;
  const auto pairs = [&](Word p, Word q) {
    return (p & kEven) * (64 - weight_q6) + (q & kEven) * weight_q6 + 0x00200020;
  };
  return (pairs(a, b) >> 6 & kEven) | (pairs(a >> 8, b >> 8) << 2 & ~kEven);
}

}  // namespace vpipe::gpu
