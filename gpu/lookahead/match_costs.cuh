#pragma once

// What a macroblock would cost, predicted from source pictures. Every call is warp-wide.

#include "gpu/lookahead/aligner.cuh"
#include "gpu/warp/prediction.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu {

VPIPE_DEVICE int sum_of_samples(const Block& block) {
  int sum = 0;
#pragma unroll
  for (const Word row : block.rows) sum = add_samples(row, sum);
  return sum;
}

/// Predicts this lane's block from the row `above` its quadrant, or else from the column to the quadrant's
/// left. At the picture's edge, the prediction is `mean`.
VPIPE_DEVICE Block edge_prediction(bool above, Word mean, const Image& luma, const MbPosition& pos) {
  const BlockPlace place(lane() % 16);
  const int x = 16 * pos.x + place.x;
  const int y = 16 * pos.y + place.y;
  if ((above ? y : x) < 8) return {{mean, mean, mean, mean}};
  const Sample* first = simt::global(above ? luma.at(x, (y & ~7) - 1) : luma.at((x & ~7) - 4, y));
  Block edge;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    edge.rows[i] = simt::permute(word_at(first + (above ? 0 : i * luma.width)), 0, above ? 0x3210 : 0x3333);
  return edge;
}

VPIPE_DEVICE Word quadrant_mean(const Block& source) {
  return repeat((simt::group_sum<4>(sum_of_samples(source)) + 32) >> 6);
}

/// The weight of the later reference in a mix of the references at these two offsets.
constexpr int later_weight_q6(int earlier, int later) {
  return 64 * earlier / (earlier - later);
}

/// Each half of the warp has the `prediction` of one list, and `mix_q6` is the weight of list 1 in their mix.
/// With 0 they are not mixed. For the intra cost, each quadrant takes the best of its mean and its two edges.
VPIPE_DEVICE MatchCosts price_match(const Block& source, const Block& prediction, int mix_q6,
                                    const Image& luma, const MbPosition& pos, const CostModel& model) {
  const auto quadrant_cost = [&](const Block& block) {
    return simt::group_sum<4>(model.coded_cost(source, block));
  };
  const int own = simt::group_sum<16, 4>(quadrant_cost(prediction));
  const Word mean = quadrant_mean(source);
  const int directed = quadrant_cost(edge_prediction(half_warp() == 0, mean, luma, pos));
  // The lower half prices the mix of both predictions, and the upper each quadrant's mean.
  Block third = shuffle(prediction, lane() ^ 16);
#pragma unroll
  for (int i = 0; i < 4; ++i)
    third.rows[i] = half_warp() == 0 ? blend(prediction.rows[i], third.rows[i], mix_q6) : mean;
  const int mixed_or_flat = quadrant_cost(third);
  const int intra = minimum(mixed_or_flat, minimum(directed, simt::shuffle_xor(directed, 16)));
  const int total = simt::group_sum<16, 4>(half_warp() == 0 ? mixed_or_flat : intra);
  const int both = simt::shuffle(total, 0);
  return {simt::shuffle(total, 16),
          {simt::shuffle(own, 0), simt::shuffle(own, 16)},
          mix_q6 == 0 ? INT32_MAX : both};
}

/// Gives what `price_match` does for a single list, but each half of the warp has a macroblock of its own.
VPIPE_DEVICE MatchCosts price_two_macroblocks(const Block& source, const Block& prediction, const Image& luma,
                                              const MbPosition& pos, const CostModel& model) {
  const auto quadrant_cost = [&](const Block& block) {
    return simt::group_sum<4>(model.coded_cost(source, block));
  };
  const int inter = simt::group_sum<16, 4>(quadrant_cost(prediction));
  const Word mean = quadrant_mean(source);
  int intra = quadrant_cost({{mean, mean, mean, mean}});
#pragma unroll
  for (int edge = 0; edge < 2; ++edge)
    intra = minimum(intra, quadrant_cost(edge_prediction(edge == 0, mean, luma, pos)));
  return {simt::group_sum<16, 4>(intra), {inter, inter}, INT32_MAX};
}

}  // namespace vpipe::gpu
