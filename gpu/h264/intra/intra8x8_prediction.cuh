#pragma once

// Intra 8x8 prediction (8.3.2.2).

#include "gpu/h264/intra/intra4x4_prediction.cuh"
#include "gpu/h264/transform/transform8x8.cuh"

namespace vpipe::gpu::h264 {

VPIPE_TABLE EdgeIndices<8> kEdgeIndices8x8 = all_edge_indices<8>();

struct Edge8x8 : Edge<8> {
  /// Warp-wide: a lane for each neighbour.
  VPIPE_DEVICE void fill(const IntraTile& tile, const Intra4x4Block& first) {
    constexpr int kCorner = 8;
    const int i = lane();
    // The last block's upper right neighbour is decoded after it.
    const int k = minimum(i, first.index == 12 ? 2 * kCorner : 3 * kCorner);
    const int raw = tile.at(0, 4 * block_column(first.index) + maximum(k - kCorner - 1, -1),
                            4 * block_row(first.index) + maximum(kCorner - 1 - k, -1));
    const bool has_corner = first.has_top && first.has_left;
    const auto beside = [&](int value, int step, bool stops_at_corner) {
      return simt::shuffle(value, stops_at_corner && i + step == kCorner ? i : clamp(i + step, 0, kDc - 1));
    };
    const int centre =
        (beside(raw, -1, !has_corner) + 2 * raw + beside(raw, 1, !has_corner) + 2) >> 2;  // 8.3.2.2.1
    const int previous = beside(centre, -1, false);
    const int next = beside(centre, 1, false);
    const bool counts = i < kCorner ? first.has_left : first.has_top && i > kCorner && i <= 2 * kCorner;
    const int dc = dc_prediction(simt::group_sum<32>(counts ? centre : 0), 3, first.has_top, first.has_left);
    values[i] = i == kDc ? dc : centre;
    values[kMean2 + i] = (centre + next + 1) >> 1;
    values[kMean3 + i] = (previous + 2 * centre + next + 2) >> 2;
    simt::sync_warp();
  }

  VPIPE_DEVICE Row8 predict_row(int mode, int y) const {
    return {{predict(kEdgeIndices8x8.of(mode, y / 4 * 2).rows[y % 4]),
             predict(kEdgeIndices8x8.of(mode, y / 4 * 2 + 1).rows[y % 4])}};
  }
};

}  // namespace vpipe::gpu::h264
