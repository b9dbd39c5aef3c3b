#pragma once

// Plans an intra macroblock before its neighbours are coded: its size of prediction, its Intra 16x16 and
// chroma modes, and a shortlist of modes for each block.

#include "gpu/h264/intra/border.cuh"
#include "gpu/h264/intra/intra8x8.cuh"
#include "gpu/h264/intra/intra_tuning.hpp"
#include "gpu/h264/residual/residual.cuh"

namespace vpipe::gpu::h264 {

/// How many modes of a block are coded side by side.
template <int kSide>
inline constexpr int kTrials = kSide == 4 ? 4 : 2;

struct Shortlist {
  std::uint16_t modes;  ///< Four bits for each trial, the likeliest first.
  /// Bit i is set if mode i takes the last trial's place when it is the predicted mode.
  std::uint16_t if_predicted;
};

struct IntraPlan {
  IntraSize size;
  int whole_mode;  ///< The Intra 16x16 mode in the luma lanes, and the chroma mode in the others.
  BitsQ2 bits_q2;  ///< About what its levels take as Intra 16x16.
};

/// Every call is warp-wide. This struct is its shared memory.
struct IntraPlanner {
  LumaTile source;
  Shortlist shortlists[2][kLumaBlocks];  ///< For 4x4 and for 8x8, by the column and row of any 4x4 block.

  /// `tile` has the border, and its inside is overwritten.
  VPIPE_DEVICE IntraPlan plan(const PictureJob& job, const MbPosition& pos, const Block& own,
                              Residual residual, IntraTile& tile) {
    if (job.is_forced_skip(pos.index))
      return {IntraSize::whole, WholePrediction::number(WholePrediction::dc), 0};
    const int qp = job.qp_at(pos.index);
    const CostModel model(qp, job.bit_price(pos.index));
    const Rounding rounding(kIntraLambda, job.bit_price(pos.index));
    const WholePrediction::Choice whole = WholePrediction(tile, pos).choose(own, model);
    residual.quantise(own, whole.prediction);
    IntraPlan plan{IntraSize::whole, whole.mode, simt::group_sum<32>(residual.size())};
    // At the lowest QPs, 4x4 alone has no level that is too large to send.
    int least = any(lane() < kLumaBlocks && residual.unsendable()) ? kMaxCost : residual.luma_cost();
    if (least < rounding.price(kLeast8x8Bits)) return plan;

    const bool splits = job.intra() || job.intra_estimates[pos.index].tries_4x4 != 0;
    const bool tries_8x8 = job.transform_8x8 && (splits || job.effort.every_intra_size);
    const bool tries_4x4 = splits && (job.effort.intra_4x4 || !job.transform_8x8);
    if (!tries_8x8 && !tries_4x4) return plan;
    // Blocks that predicted from the source would seem better than they are, the small ones most of all.
    const Block coded = residual.reconstruct(whole.prediction);
    if (lane() < kLumaBlocks) tile.put_luma(lane(), coded);
    source.put(own);
    simt::sync_warp();
    const auto consider = [&](IntraSize size, int cost) {
      if (cost < least) plan.size = size;
      least = minimum(least, cost);
    };
    if (tries_8x8) consider(IntraSize::blocks8x8, cost_as_8x8(pos, tile, model, {qp, rounding}));
    if (tries_4x4 && least >= rounding.price(kLeast4x4Bits))
      consider(IntraSize::blocks4x4, cost_as_4x4(pos, tile, model, {qp, rounding}));
    return plan;
  }

  Transform8x8 transform;
  Edge8x8 edges8x8[4];
  Edge4x4 edges4x4[kLumaBlocks];
  int keys[kIntraModes][kLumaBlocks];  ///< A key is a cost above four bits for its mode.

 private:
  struct Likeliest {
    int mode;
    BitsQ2 bits_q2;
  };

  /// Each half of the warp takes every other mode of every block.
  template <int kSide>
  VPIPE_DEVICE void price_modes(const Intra4x4Block& first, const Edge<kSide>& edge,
                                const EdgeIndices<kSide>& indices, const CostModel& model) {
    constexpr int kParts = kSide * kSide / 16;
    constexpr int kMostCost = (1 << 26) - 1;
    const int block = lane() % kLumaBlocks;
    const Block own = source.block(block);
#pragma unroll 1
    for (int even = 0; even < kIntraModes; even += 2) {
      const int mode = minimum(even + half_warp(), kIntraModes - 1);
      const int cost =
          simt::group_sum<kParts>(model.coded_cost(own, edge.predict(indices.of(mode, block % kParts))));
      keys[mode][block] =
          first.allows(mode) ? minimum(cost, kMostCost) << 4 | mode : kMostCost << 4 | kIntra4x4Dc;
    }
    simt::sync_warp();
  }

  /// Writes the shortlists. Returns the mode that this lane's block takes if its neighbours take their
  /// cheapest.
  template <int kSide>
  VPIPE_DEVICE Likeliest rank_modes(const CostModel& model) {
    constexpr int kLast = kTrials<kSide> - 1;
    const int block = lane() % kLumaBlocks;
    int best[kLast + 1];
#pragma unroll
    for (int& key : best) key = INT32_MAX;
#pragma unroll
    for (int mode = 0; mode < kIntraModes; ++mode) {
      int key = keys[mode][block];
#pragma unroll
      for (int& held : best) {
        const int lower = minimum(held, key);
        key = maximum(held, key);
        held = lower;
      }
    }
    const int saving = model.price(kOtherModeBits - kPredictedModeBits);
    Shortlist list{};
#pragma unroll
    for (int i = 0; i <= kLast; ++i) list.modes |= (best[i] & 15) << 4 * i;
#pragma unroll
    for (int mode = 0; mode < kIntraModes; ++mode) {
      const int key = keys[mode][block];
      if (key > best[kLast - 1] && (key - best[kLast]) >> 4 <= saving) list.if_predicted |= 1 << mode;
    }
    const int column = block_column(block);
    const int row = block_row(block);
    shortlists[kSide / 8][4 * row + column] = list;
    const int predicted = minimum(simt::shuffle(best[0] & 15, block_at(maximum(column - kSide / 4, 0), row)),
                                  simt::shuffle(best[0] & 15, block_at(column, maximum(row - kSide / 4, 0))));
    const int key = keys[predicted][block];
    const bool follows = (key - best[0]) >> 4 <= saving;
    simt::sync_warp();
    return {(follows ? key : best[0]) & 15, follows ? kPredictedModeBits : kOtherModeBits};
  }

  VPIPE_DEVICE int cost_as_8x8(const MbPosition& pos, const IntraTile& tile, const CostModel& model,
                               const Quantiser8x8& quantiser) {
#pragma unroll
    for (int quadrant = 0; quadrant < 4; ++quadrant) edges8x8[quadrant].fill(tile, {pos, 4 * quadrant});
    price_modes<8>({pos, 4 * lane_quadrant()}, edges8x8[lane_quadrant()], kEdgeIndices8x8, model);
    const Likeliest own = shuffle(rank_modes<8>(model), lane() / 8 * 4);
    const RdCost rd =
        transform.quantise(source.lane_row(), edges8x8[lane() / 8].predict_row(own.mode, lane() % 8),
                           quantiser, quantiser.price(kIntraBlock8x8Bits));
    return simt::group_sum<32, 8>(rd.uncoded - rd.benefit + quantiser.price(own.bits_q2)) +
           quantiser.price(kPlanned8x8Bits);
  }

  VPIPE_DEVICE int cost_as_4x4(const MbPosition& pos, const IntraTile& tile, const CostModel& model,
                               const Quantiser& quantiser) {
    const Intra4x4Block block(pos, lane() % kLumaBlocks);
    Edge4x4& edge = edges4x4[block.index];
    for (int i = half_warp(); i <= Edge4x4::kDc; i += 2) edge.fill(tile, block, i);
    simt::sync_warp();
    price_modes<4>(block, edge, kEdgeIndices4x4, model);
    const Likeliest own = rank_modes<4>(model);
    Coefficients w;
    Coefficients levels;
    forward_transform(source.block(block.index), edge.predict(kEdgeIndices4x4.of(own.mode, 0)), w);
    const RdCost rd = quantiser.quantise(w, levels);
    return simt::group_sum<16>(rd.uncoded - rd.benefit + quantiser.price(own.bits_q2)) +
           quantiser.price(kPlanned4x4Bits);
  }
};

}  // namespace vpipe::gpu::h264
