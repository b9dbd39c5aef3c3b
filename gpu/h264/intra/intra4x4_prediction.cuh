#pragma once

// Intra 4x4 prediction (8.3.1.2).

#include "gpu/h264/intra/intra_edge.cuh"

namespace vpipe::gpu::h264 {

VPIPE_TABLE EdgeIndices<4> kEdgeIndices4x4 = all_edge_indices<4>();

/// A luma block, or the 8x8 block that starts with it, and which of its sides are in the slice.
struct Intra4x4Block {
  int index;
  bool has_top;
  bool has_left;

  VPIPE_DEVICE Intra4x4Block(const MbPosition& pos, int block)
      : index(block),
        has_top(pos.has_top || block_row(block) > 0),
        has_left(pos.x > 0 || block_column(block) > 0) {}

  VPIPE_DEVICE bool allows(int mode) const {
    constexpr int kNeedTop = 0b011111001;
    constexpr int kNeedLeft = 0b101110010;
    return mode < kIntraModes && (((has_top ? 0 : kNeedTop) | (has_left ? 0 : kNeedLeft)) >> mode & 1) == 0;
  }

  VPIPE_DEVICE int neighbour(const IntraTile& tile, int i) const {
    // The blocks whose upper right neighbour is decoded after them.
    constexpr int kLackUpperRight = 1 << 3 | 1 << 7 | 1 << 11 | 1 << 13 | 1 << 15;
    const int k = clamp(i, 0, (kLackUpperRight >> index & 1) != 0 ? 8 : 12);
    return tile.at(0, 4 * block_column(index) + maximum(k - 5, -1),
                   4 * block_row(index) + maximum(3 - k, -1));
  }
};

struct Edge4x4 : Edge<4> {
  /// Call it for each i from 0 to `kDc`.
  VPIPE_DEVICE void fill(const IntraTile& tile, const Intra4x4Block& block, int i) {
    if (i < kDc) {
      const int centre = block.neighbour(tile, i);
      const int next = block.neighbour(tile, i + 1);
      values[i] = centre;
      values[kMean2 + i] = (centre + next + 1) >> 1;
      values[kMean3 + i] = (block.neighbour(tile, i - 1) + 2 * centre + next + 2) >> 2;
    } else if (i == kDc) {
      const int x = 4 * block_column(block.index);
      const int y = 4 * block_row(block.index);
      int sum = block.has_top ? add_samples(word_at(&tile.at(0, x, y - 1)), 0) : 0;
#pragma unroll
      for (int k = 0; k < 4; ++k) sum += block.has_left ? tile.at(0, x - 1, y + k) : 0;
      values[kDc] = dc_prediction(sum, 2, block.has_top, block.has_left);
    }
  }
};

}  // namespace vpipe::gpu::h264
