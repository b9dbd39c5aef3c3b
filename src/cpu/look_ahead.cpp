// The twin of gpu/lookahead/match_references.cu and propagate_mb_tree.cu, for an anchor that predicts from
// the frame before it.

#include <bit>

#include "src/cpu/aligner.hpp"
#include "src/cpu/block_errors.hpp"
#include "src/cpu/stages.hpp"
#include "src/cpu/vectorised.hpp"
#include "src/lookahead/mb_tree.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::cpu {
namespace {

/// One dimension of the 4x4 integer DCT, in place, on four values that lie `step` apart.
void transform_four(int* values, int step) {
  const int outer_sum = values[0] + values[3 * step];
  const int inner_sum = values[step] + values[2 * step];
  const int outer_difference = values[0] - values[3 * step];
  const int inner_difference = values[step] - values[2 * step];
  values[0] = outer_sum + inner_sum;
  values[step] = 2 * outer_difference + inner_difference;
  values[2 * step] = outer_sum - inner_sum;
  values[3 * step] = outer_difference - 2 * inner_difference;
}

/// The RD cost of what `predict(x, y)` leaves of an 8x8 quadrant.
template <class Predict>
int coded_cost(const Patch<8>& quadrant, Predict predict, const RdModel& model) {
  int cost = 0;
  for (int block = 0; block < 4; ++block) {
    Coefficients w;
    for (int i = 0; i < 16; ++i) {
      const int x = 4 * (block % 2) + i % 4;
      const int y = 4 * (block / 2) + i / 4;
      w[i] = quadrant.rows[y][x] - predict(x, y);
    }
    for (int row = 0; row < 4; ++row) transform_four(&w[4 * row], 1);
    for (int column = 0; column < 4; ++column) transform_four(&w[column], 4);
    cost += model.coded_cost(w);
  }
  return cost;
}

/// Adds up `cost(quadrant, x, y)` over the quadrants of the macroblock at (x0, y0), where x and y are 0 or 8.
template <class Cost>
int sum_over_quadrants(const Visible& luma, int x0, int y0, Cost cost) {
  int sum = 0;
  for (int y = 0; y < 16; y += 8) {
    for (int x = 0; x < 16; x += 8) sum += cost(Patch<8>(luma, x0 + x, y0 + y), x, y);
  }
  return sum;
}

VPIPE_VECTORISED MacroblockAnalysis match_macroblock(const FrameRing& frames, int index, bool has_previous,
                                                     const RdModel& model) {
  const Visible luma = visible(frames.source(0).luma);
  const int x0 = 16 * (index % frames.size.mb_width);
  const int y0 = 16 * (index / frames.size.mb_width);
  const int intra = sum_over_quadrants(luma, x0, y0, [&](const Patch<8>& quadrant, int left, int top) {
    return least_intra_cost(quadrant, luma, x0 + left, y0 + top,
                            [&](auto predict) { return coded_cost(quadrant, predict, model); });
  });
  if (!has_previous) return reported_match({}, intra, intra);

  const Displacement found = frames.costs(0)[index].vector;  // The block search works at half size.
  const Aligner aligned(Patch<16>(luma, x0, y0), visible(frames.source(-1).luma), x0 + 2 * found.x,
                        y0 + 2 * found.y);
  const int inter = sum_over_quadrants(luma, x0, y0, [&](const Patch<8>& quadrant, int left, int top) {
    return coded_cost(
        quadrant, [&](int x, int y) { return aligned.prediction(left + x, top + y); }, model);
  });
  LookAheadBlock& block = frames.look_ahead_blocks(0)[index] = {};
  block.whole[0] = MotionVector::of(8 * found.x + aligned.whole().x, 8 * found.y + aligned.whole().y);
  const auto highest_bit = [](unsigned value) { return static_cast<int>(std::bit_width(value)) - 1; };
  set_inheritance({intra, {inter, inter}, INT32_MAX}, 0, model, highest_bit, block);
  return reported_match(block.whole[0], inter, intra);
}

}  // namespace

void look_ahead(const FrameRing& frames, bool has_previous, int qp, std::span<MacroblockAnalysis> report) {
  const RdModel model(clamp(qp + kMatchQpOffset, 0, kMaxQp), 256);
  for (int i = 0; i < frames.size.macroblocks(); ++i) {
    frames.propagate_costs(0)[i] = {};
    report[i] = match_macroblock(frames, i, has_previous, model);
    if (has_previous)
      propagate(frames, {-1, 0}, 0, 0, i, [](ShareQ8* cost, ShareQ8 amount) { *cost += amount; });
  }
}

}  // namespace vpipe::cpu
