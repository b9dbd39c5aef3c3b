#pragma once

// In Intra 4x4 and 8x8, every predicted sample is one of the block's neighbours, or the mean of two or three
// that are adjacent. So those are worked out once, and a mode is a table of indices into them.

#include "gpu/h264/intra/intra_prediction.cuh"

namespace vpipe::gpu::h264 {

inline constexpr int kIntraModes = 9;

/// The neighbours are numbered from the lowest on the left (0) through the corner (`kSide`) to the last
/// above. Value i is that neighbour, `kMean2` + i its mean with the next, and `kMean3` + i the one centred on
/// it.
template <int kSide>
struct Edge {
  static constexpr int kDc = 3 * kSide + 1;
  static constexpr int kMean2 = 4 * kSide;
  static constexpr int kMean3 = 8 * kSide;

  Sample values[12 * kSide + 4];  // An odd number of words starts edges in different banks.

  static constexpr int index(int mode, int x, int y) {  // 8.3.1.2, 8.3.2.2
    switch (mode) {
      case 0:
        return kSide + 1 + x;
      case 1:
        return kSide - 1 - y;
      case 3:
        return kMean3 + kSide + 2 + x + y;
      case 4:
        return kMean3 + kSide + x - y;
      case 5:
        return kSide + (2 * x - y < -1 ? kMean3 + 1 + 2 * x - y : (y % 2 == 0 ? kMean2 : kMean3) + x - y / 2);
      case 6:
        return kSide +
               (2 * y - x < -1 ? kMean3 - 1 + x - 2 * y : (x % 2 == 0 ? kMean2 - 1 : kMean3) - y + x / 2);
      case 7:
        return kSide + (y % 2 == 0 ? kMean2 + 1 : kMean3 + 2) + x + y / 2;
      case 8:
        return x + 2 * y > 2 * kSide - 3 ? 0 : (x % 2 == 0 ? kMean2 : kMean3) + kSide - 2 - y - x / 2;
      default:
        return kDc;
    }
  }

  VPIPE_DEVICE Word predict(Word indices) const {
    return make_word([&](int x) { return values[sample_of(indices, x)]; });
  }

  VPIPE_DEVICE Block predict(const Block& indices) const {
    Block block;
#pragma unroll
    for (int y = 0; y < 4; ++y) block.rows[y] = predict(indices.rows[y]);
    return block;
  }
};

/// The indices of each mode's prediction, for each 4x4 block.
template <int kSide>
struct EdgeIndices {
  Block blocks[kIntraModes][kSide * kSide / 16];

  VPIPE_DEVICE const Block& of(int mode, int block) const { return blocks[mode][block]; }
};

template <int kSide>
constexpr EdgeIndices<kSide> all_edge_indices() {
  EdgeIndices<kSide> table{};
  for (int mode = 0; mode < kIntraModes; ++mode) {
    for (int i = 0; i < kSide * kSide; ++i) {
      const int x = i % kSide;
      const int y = i / kSide;
      table.blocks[mode][block_at(x / 4, y / 4)].rows[y % 4] |=
          static_cast<Word>(Edge<kSide>::index(mode, x, y)) << 8 * (x % 4);
    }
  }
  return table;
}

}  // namespace vpipe::gpu::h264
