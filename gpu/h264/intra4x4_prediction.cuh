#pragma once

// Intra 4x4 prediction (8.3.1.2). Every predicted sample is one of the block's 13 neighbours, or the mean of
// two or three that are adjacent. So those are worked out once, and a mode is a table of indices into them.

#include "h264/intra_prediction.cuh"

namespace vpipe::gpu {

inline constexpr int kIntra4x4Modes = 9;

/// The neighbours are numbered from the lowest on the left (0) through the corner (4) to the last above (12).
/// In an `Edge`, i is that neighbour, `kMean2` + i its mean with the next, and `kMean3` + i the one centred
/// on it.
inline constexpr int kEdgeSamples = 13;
inline constexpr int kEdgeDc = 13;
inline constexpr int kMean2 = 16;
inline constexpr int kMean3 = 32;

constexpr int edge_index(int mode, int x, int y) {
  switch (mode) {
    case 0:
      return 5 + x;
    case 1:
      return 3 - y;
    case 3:
      return kMean3 + 6 + x + y;
    case 4:
      return kMean3 + 4 + x - y;
    case 5:
      return 2 * x - y < -1 ? kMean3 + 5 - y : (y % 2 == 0 ? kMean2 : kMean3) + 4 + x - y / 2;
    case 6:
      return 2 * y - x < -1 ? kMean3 + 3 + x : (x % 2 == 0 ? kMean2 + 3 : kMean3 + 4) - y + x / 2;
    case 7:
      return (y % 2 == 0 ? kMean2 + 5 : kMean3 + 6) + x + y / 2;
    case 8:
      return x + 2 * y > 5 ? 0 : (x % 2 == 0 ? kMean2 : kMean3) + 2 - y - x / 2;
    default:
      return kEdgeDc;
  }
}

struct EdgeIndices {
  Block of_mode[kIntra4x4Modes];
};

constexpr EdgeIndices all_edge_indices() {
  EdgeIndices table{};
  for (int i = 0; i < 16 * kIntra4x4Modes; ++i) {
    table.of_mode[i / 16].rows[i / 4 % 4] |= static_cast<Word>(edge_index(i / 16, i % 4, i / 4 % 4))
                                             << 8 * (i % 4);
  }
  return table;
}

VPIPE_TABLE EdgeIndices kEdgeIndices = all_edge_indices();

/// A luma block, and which of its sides are in the picture.
struct Intra4x4Block {
  int index;
  bool has_top;
  bool has_left;

  VPIPE_DEVICE Intra4x4Block(const Site& site, int block)
      : index(block),
        has_top(site.y > 0 || block_row(block) > 0),
        has_left(site.x > 0 || block_column(block) > 0) {}

  VPIPE_DEVICE bool allows(int mode) const {
    constexpr int kNeedTop = 0b011111001;
    constexpr int kNeedLeft = 0b101110010;
    return mode < kIntra4x4Modes &&
           (((has_top ? 0 : kNeedTop) | (has_left ? 0 : kNeedLeft)) >> mode & 1) == 0;
  }

  VPIPE_DEVICE int neighbour(const IntraTile& tile, int i) const {
    // The blocks whose upper right neighbour is decoded after them.
    constexpr int kLackUpperRight = 1 << 3 | 1 << 7 | 1 << 11 | 1 << 13 | 1 << 15;
    const int k = clamp(i, 0, (kLackUpperRight >> index & 1) != 0 ? 8 : 12);
    return tile.at(0, 4 * block_column(index) + maximum(k - 5, -1),
                   4 * block_row(index) + maximum(3 - k, -1));
  }
};

struct Edge {
  std::uint8_t values[52];  // 13 words: the edges of different blocks start in different banks.

  /// Call it for each i from 0 to `kEdgeDc`.
  VPIPE_DEVICE void fill(const IntraTile& tile, const Intra4x4Block& block, int i) {
    if (i < kEdgeSamples) {
      const int centre = block.neighbour(tile, i);
      const int next = block.neighbour(tile, i + 1);
      values[i] = centre;
      values[kMean2 + i] = (centre + next + 1) >> 1;
      values[kMean3 + i] = (block.neighbour(tile, i - 1) + 2 * centre + next + 2) >> 2;
    } else if (i == kEdgeDc) {
      const int x = 4 * block_column(block.index);
      const int y = 4 * block_row(block.index);
      int sum = block.has_top ? add_samples(word_at(&tile.at(0, x, y - 1)), 0) : 0;
#pragma unroll
      for (int k = 0; k < 4; ++k) sum += block.has_left ? tile.at(0, x - 1, y + k) : 0;
      values[kEdgeDc] = dc_prediction(sum, 2, block.has_top, block.has_left);
    }
  }

  /// `indices` is a mode's entry in `kEdgeIndices`.
  VPIPE_DEVICE Block predict(const Block& indices) const {
    Block block;
#pragma unroll
    for (int y = 0; y < 4; ++y)
      block.rows[y] = make_word([&](int x) { return values[sample_of(indices.rows[y], x)]; });
    return block;
  }
};

}  // namespace vpipe::gpu
