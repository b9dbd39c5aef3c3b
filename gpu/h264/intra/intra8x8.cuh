#pragma once

// Intra 8x8 (8.3.2). A block's four likeliest modes are coded side by side, and the cheapest stays.

#include "gpu/h264/intra/intra4x4_prediction.cuh"
#include "gpu/h264/intra/intra_modes.cuh"
#include "gpu/h264/residual/transform8x8.cuh"
#include "src/base/fixed_point.hpp"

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

/// Every call is warp-wide. This struct is its shared memory.
struct Intra8x8Coder {
  Transform8x8 transform;
  LumaTile source;
  Edge8x8 edge;
  alignas(16) std::int16_t levels[4][64];

  /// What stays the same over a macroblock's blocks, and what each lane adds up over them.
  struct Pass {
    VPIPE_DEVICE Pass(const CostModel& costs, IntraModes& chosen, const Quantiser8x8& scales)
        : model(costs),
          modes(chosen),
          quantiser(scales),
          indices(kEdgeIndices8x8.of(ranked_mode(lane()), lane() % 4)) {}

    const CostModel& model;
    IntraModes& modes;
    Quantiser8x8 quantiser;
    Block indices;
    BitsQ2 bits_q2 = 0;
    bool overflow = false;
  };

  /// Leaves the reconstruction in `tile`, and returns its cost.
  VPIPE_DEVICE int run(const MbPosition& pos, IntraTile& tile, Pass& pass) {
    int spent = pass.quantiser.price(kIntra8x8HeaderBits);
#pragma unroll 1
    for (int quadrant = 0; quadrant < 4; ++quadrant)
      spent += code_block(Intra4x4Block(pos, 4 * quadrant), tile, pass);
    return spent;
  }

 private:
  /// Four lanes rank each mode but DC, which is always tried.
  static constexpr int ranked_mode(int lane) {
    return lane / 4 + (lane < 4 * kIntra4x4Dc ? 0 : 1);
  }

  /// The mode that this lane and the seven beside it are to try.
  VPIPE_DEVICE int shortlist(const Intra4x4Block& first, Pass& pass) {
    const int ranked = ranked_mode(lane());
    int cost =
        simt::group_sum<4>(
            pass.model.coded_cost(source.block(first.index + lane() % 4), edge.predict(pass.indices))) +
        pass.model.price(pass.modes.bits_q2(block_column(first.index), block_row(first.index), ranked));
    if (!first.allows(ranked)) cost = kMaxCost;
    int mode = kIntra4x4Dc;
#pragma unroll
    for (int rank = 0; rank < 3; ++rank) {
      const Cheapest best = cheapest(cost);
      if (rank == lane() / 8 && best.cost < kMaxCost) mode = ranked_mode(best.lane);
      if (best.lane / 4 == lane() / 4) cost = kMaxCost;
    }
    return mode;
  }

  VPIPE_DEVICE int code_block(const Intra4x4Block& first, IntraTile& tile, Pass& pass) {
    const int column = block_column(first.index);
    const int row = block_row(first.index);
    const int y = lane() % 8;
    edge.fill(tile, first);
    const int mode = shortlist(first, pass);
    const Row8 prediction = edge.predict_row(mode, y);
    const RdCost rd = transform.quantise(source.rows[first.index / 4][y], prediction, pass.quantiser,
                                         pass.quantiser.price(kIntraBlock8x8Bits));
    const Cheapest best =
        cheapest(rd.uncoded - rd.benefit + pass.quantiser.price(pass.modes.bits_q2(column, row, mode)));
    bool unsendable = false;
    const Row8 samples = transform.reconstruct(prediction, pass.quantiser, unsendable);
    if (best.lane / 8 == lane() / 8) {
      word_at(&tile.at(0, 4 * column, 4 * row + y)) = samples.words[0];
      word_at(&tile.at(0, 4 * column + 4, 4 * row + y)) = samples.words[1];
      reinterpret_cast<Words4*>(levels[first.index / 4])[y] =
          reinterpret_cast<const Words4*>(transform.levels)[lane()];
      if (y < 4) pass.modes.at(column + y % 2, row + y / 2) = mode;
      if (y == 0) pass.bits_q2 += rd.bits_q2;
      pass.overflow |= unsendable;
    }
    simt::sync_warp();
    return best.cost;
  }
};

}  // namespace vpipe::gpu::h264
