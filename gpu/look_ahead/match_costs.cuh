#pragma once

// What a macroblock would cost, predicted from source pictures. Every call is warp-wide.

#include "h264/cost_model.cuh"
#include "h264/motion_compensation.cuh"
#include "look_ahead/aligner.cuh"

namespace vpipe::gpu {

VPIPE_DEVICE int sum_of_samples(const Block& block) {
  int sum = 0;
#pragma unroll
  for (const Word row : block.rows) sum = add_samples(row, sum);
  return sum;
}

/// Each quadrant from its mean, the row above it or the column to its left.
VPIPE_DEVICE int intra_cost(const Block& source, const Image& luma, const Site& site,
                            const CostModel& model) {
  const BlockPlace place(lane() % 16);
  const int x = 16 * site.x + place.x;
  const int y = 16 * site.y + place.y;
  const Word mean = repeat((simt::group_sum<4>(sum_of_samples(source)) + 32) >> 6);
  Block edge;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Word above = y < 8 ? mean : word_at(luma.at(x, (y & ~7) - 1));
    const Word left = x < 8 ? mean : repeat(*luma.at((x & ~7) - 1, y + i));
    edge.rows[i] = half_warp() == 0 ? above : left;
  }
  const int directed = simt::group_sum<4>(model.coded_cost(source, edge));
  const int flat = simt::group_sum<4>(model.coded_cost(source, {{mean, mean, mean, mean}}));
  return simt::group_sum<16, 4>(minimum(flat, minimum(directed, simt::shuffle_xor(directed, 16))));
}

/// In 64ths, for references at these offsets.
constexpr int later_weight_of(int earlier, int later) {
  return 64 * earlier / (earlier - later);
}

struct MatchCosts {
  int intra;
  int single[2];
  int both;

  [[nodiscard]] constexpr int least_inter() const { return minimum(minimum(single[0], single[1]), both); }
};

/// Each half of the warp has one `prediction`. With a `later_weight` of 0 they are not mixed.
VPIPE_DEVICE MatchCosts price_match(const Block& source, const Block& prediction, int later_weight,
                                    const Image& luma, const Site& site, const CostModel& model) {
  const int own = simt::group_sum<16>(model.coded_cost(source, prediction));
  MatchCosts costs{
      intra_cost(source, luma, site, model), {simt::shuffle(own, 0), simt::shuffle(own, 16)}, INT32_MAX};
  if (later_weight == 0) return costs;
  Block both = shuffle(prediction, lane() ^ 16);
#pragma unroll
  for (int i = 0; i < 4; ++i) both.rows[i] = blend(prediction.rows[i], both.rows[i], later_weight);
  costs.both = simt::shuffle(simt::group_sum<16>(model.coded_cost(source, both)), 0);
  return costs;
}

}  // namespace vpipe::gpu
