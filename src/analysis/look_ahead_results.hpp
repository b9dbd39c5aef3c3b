#pragma once

// How the public `LookAhead` uses the encoder's look-ahead, on host and device alike. It cannot know the
// other encoder's mini-GOPs, so it takes each frame for an anchor that predicts from the frame before.

#include <cstdint>

#include "src/lookahead/mb_tree.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

/// The other encoder's QP is unknown too. With this one, matches are priced at the finest quantiser, where a
/// cost is nearly the sum of the coefficients' magnitudes. At a usual QP, more is taken to be inherited, and
/// libx264 then needs about 2% more bits for the same PSNR.
inline constexpr int kAssumedQp = -kMatchQpOffset;

/// The sums of the costs of a frame's macroblocks.
struct CostTotals {
  std::uint64_t inter = 0;
  std::uint64_t intra = 0;

  static constexpr CostTotals of(const MacroblockAnalysis& block) {
    return {block.inter_cost < block.intra_cost ? block.inter_cost : block.intra_cost, block.intra_cost};
  }
  constexpr CostTotals operator+(const CostTotals& other) const {
    return {inter + other.inter, intra + other.intra};
  }
};

/// The `count` frames after a frame, as the anchors that `mb_tree_weight` takes.
struct LaterFrames {
  int count;

  constexpr int operator()(int offset) const { return offset < count ? 1 : 0; }
};

/// One of `FrameAnalysis::qp_offsets`. It is a whole number of 256ths, so a float holds it exactly.
constexpr float mb_tree_qp_offset(const FrameRing& frames, int index, LaterFrames later, QpQ8 strength) {
  const int mb_y = frames.size.row_of(index);
  const ShareQ8 weight = mb_tree_weight(frames, index - mb_y * frames.size.mb_width, mb_y, true, later);
  return static_cast<float>(-mb_tree_qp_fall(weight, strength)) / 256;
}

constexpr QpQ8 rounded_to_q8(double strength) {
  return (static_cast<int>(512 * strength) + 1) / 2;
}

}  // namespace vpipe
