#pragma once

// MB-tree, for the kernels and their CPU twin alike. A macroblock that is predicted well takes over the error
// of its reference, so that error is seen more than once, and the reference deserves a lower QP.
//
// 1. `set_inheritance` says from a macroblock's costs what share of its references' error it takes over.
// 2. `propagate` adds that share to the propagate costs of the macroblocks that it predicts from.
// 3. `mb_tree_weight` follows a macroblock forwards through the anchors, and adds up what it finds.
//
// Step 2 passes nothing on from anchor to anchor. It therefore runs once for each frame, and not again for
// the whole look-ahead whenever a frame is added.

#include "src/base/fixed_point.hpp"
#include "src/base/integers.hpp"
#include "src/lookahead/frame_ring.hpp"
#include "src/lookahead/rd_model.hpp"
#include "src/lookahead/tuning.hpp"

namespace vpipe {

/// Fills in `lists`, `unpredicted` and `inherited_q8`. `costs.both` gives list 1 a weight of `mix_q6`.
/// `highest_bit` is a parameter because host and device have different instructions for it.
template <class HighestBit>
constexpr void set_inheritance(const MatchCosts& costs, int mix_q6, const RdModel& model,
                               HighestBit highest_bit, LookAheadBlock& block) {
  const int intra = costs.intra + model.price(kIntraFloorBitsQ2) + 1;
  const int best = costs.least_inter();
  const int later_weight_q6 = best == costs.both ? mix_q6 : best == costs.single[0] ? 0 : 64;
  const int scale = maximum(highest_bit(intra) - 22, 0);  // This keeps the next product within 31 bits.
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): `intra` is positive, and `scale` keeps its top bit.
  const ShareQ8 unpredicted = minimum(256 * (minimum(best, intra) >> scale) / (intra >> scale), 255);
  const ShareQ8 inherited = 255 - unpredicted;
  block.lists = (later_weight_q6 < 64 ? 1 : 0) | (later_weight_q6 > 0 ? 2 : 0);
  block.unpredicted = unpredicted;
  block.inherited_q8[1] = inherited * later_weight_q6 >> 6;
  block.inherited_q8[0] = inherited - block.inherited_q8[1];
}

/// Shares out what macroblock `index` inherits through `list` among the four macroblocks that its match
/// overlaps in the frame at `offsets[list]`. It calls `add(address, amount)`, which a kernel makes atomic.
template <class Add>
constexpr void propagate(const FrameRing& frames, const int (&offsets)[2], int layer, int list, int index,
                         Add add) {
  const Geometry size = frames.size;
  const LookAheadBlock& block = frames.look_ahead_blocks(0)[index];
  const PropagateCost& own = frames.propagate_costs(0)[index];
  // A B picture passes on its own propagate costs too. An anchor's are left to `mb_tree_weight`.
  const ShareQ8 weight = layer == 0 ? 256 : 256 + own.from_before + own.from_after;
  const ShareQ8 amount = minimum(weight, 1 << 20) * block.inherited_q8[list] >> 8;
  const int x = 16 * (index % size.mb_width) + ((block.whole[list].x() + 2) >> 2);
  const int y = 16 * (index / size.mb_width) + ((block.whole[list].y() + 2) >> 2);
  for (int i = 0; i < 4; ++i) {
    const int column = (x >> 4) + i % 2;
    const int row = (y >> 4) + i / 2;
    const ShareQ8 overlap = (i % 2 == 0 ? 16 - (x & 15) : x & 15) * (i / 2 == 0 ? 16 - (y & 15) : y & 15);
    if (overlap == 0 || column < 0 || column >= size.mb_width || row < 0 || row >= size.mb_height) continue;
    PropagateCost& to = frames.propagate_costs(offsets[list])[row * size.mb_width + column];
    add(layer == 0  ? &to.carried
        : list == 0 ? &to.from_after
                    : &to.from_before,
        (amount * overlap + 128) >> 8);
  }
}

/// How many times the error of the macroblock at (`mb_x`, `mb_y`) is seen, which is at least once. In an
/// `anchor`, the macroblock's centre is followed through the later anchors: `frames_to_next(offset)` is the
/// distance from the anchor at `offset` to the next one, or 0 if no later one counts. After the
/// last, `unseen_anchors` more are taken to be like it.
template <class Distance>
constexpr ShareQ8 mb_tree_weight(const FrameRing& frames, int mb_x, int mb_y, bool anchor,
                                 const Distance& frames_to_next, int unseen_anchors = 0) {
  constexpr ShareQ8 kMost = 1 << 18;
  int x_q2 = 64 * mb_x + 32;
  int y_q2 = 64 * mb_y + 32;
  ShareQ8 weight = 0;
  int share_q12 = 1 << 12;  // This much of the error has come as far as `offset`.
  const auto add = [&](ShareQ8 seen) {
    weight = minimum(weight + ((minimum(seen, 1 << 16) * share_q12 + 2048) >> 12), kMost);
  };
  for (int offset = 0;;) {
    const int index = macroblock_at(frames.size, x_q2 >> 2, y_q2 >> 2);
    const PropagateCost& propagated = frames.propagate_costs(offset)[index];
    add(256 + propagated.from_before);
    const int distance = frames_to_next(offset);
    // Pictures after the last anchor may still be adding to its other two sums.
    if (anchor && distance == 0) {
      for (int i = 0; i < unseen_anchors && share_q12 > 0; ++i) {
        add(propagated.from_before);
        share_q12 = share_q12 * frames.look_ahead_blocks(offset)[index].inherited_q8[0] >> 8;
        add(256 + propagated.from_before);
      }
      break;
    }
    add(propagated.from_after);
    share_q12 = minimum(share_q12 * minimum(propagated.carried, 1 << 12) >> 8, 1 << 14);
    if (!anchor || share_q12 == 0) break;
    offset += distance;
    const MotionVector back =
        frames.look_ahead_blocks(offset)[macroblock_at(frames.size, x_q2 >> 2, y_q2 >> 2)].whole[0];
    x_q2 -= back.x();
    y_q2 -= back.y();
  }
  return weight;
}

/// How far the QP falls, which is by `strength` for each doubling of the `weight`.
constexpr QpQ8 mb_tree_qp_fall(ShareQ8 weight, QpQ8 strength) {
  return strength * (log2_in_256ths(weight) - 256 * 8) >> 8;
}

}  // namespace vpipe
