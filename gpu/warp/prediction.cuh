#pragma once

#include "gpu/warp/block.cuh"
#include "src/lookahead/motion_vector.hpp"

namespace vpipe::gpu {

/// Interpolates rows of four chroma samples bilinearly, to eighths of a sample. `four(column, row)` gives the
/// samples from that far past the vector's whole part.
template <int kRows, class Four>
VPIPE_DEVICE Rows<kRows> interpolate_chroma(MotionVector vector, Four four) {
  constexpr Word kEven = 0x00ff00ff;
  const int fx = vector.x() & 7;
  const int fy = vector.y() & 7;
  Word even[kRows + 1];
  Word odd[kRows + 1];
#pragma unroll
  for (int row = 0; row <= kRows; ++row) {
    const Word right = four(1, row);
    even[row] = (four(0, row) & kEven) * (8 - fx) + (right & kEven) * fx;
    odd[row] = (right & kEven) * (8 - fx) + (right >> 8 & kEven) * fx;
  }
  Rows<kRows> result;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    // Each sum is scaled so that its sample is its upper byte.
    const auto down = [&](const Word* sums) {
      return sums[row] * (32 - 4 * fy) + sums[row + 1] * (4 * fy) + 0x00800080;
    };
    result.rows[row] = simt::permute(down(even), down(odd), 0x7351);
  }
  return result;
}

/// The weighted mean of two predictions, in which `b` has `weight_q6`.
VPIPE_DEVICE Word blend(Word a, Word b, int weight_q6) {
  constexpr Word kEven = 0x00ff00ff;
  const auto pairs = [&](Word p, Word q) {
    return p * (256 - 4 * weight_q6) + q * (4 * weight_q6) + 0x00800080;
  };
  const auto odd = [](Word samples) { return simt::permute(samples, 0, 0x4341); };
  return simt::permute(pairs(a & kEven, b & kEven), pairs(odd(a), odd(b)), 0x7351);
}

}  // namespace vpipe::gpu
