// The quick sweep of a B picture. In raster order, each macroblock prices the one prediction that a skip now
// infers, and takes that, one of its proposals, or intra.
//
// A warp walks along two rows, with the lower one two macroblocks behind.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/patch_matcher.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// The vectors of a macroblock's two lower quadrants, in this lane's list.
struct alignas(8) LowerEdge {
  MotionVector left;
  MotionVector right;

  static constexpr LowerEdge outside() { return {MotionVector::outside(), MotionVector::outside()}; }
  [[nodiscard]] constexpr bool is_pending() const {
    return left == MotionVector::pending() || right == MotionVector::pending();
  }
};

/// The final vectors round a macroblock, in this lane's list.
struct Rim {
  MotionVector left_upper = MotionVector::outside();
  MotionVector left_lower = MotionVector::outside();
  MotionVector above_left = MotionVector::outside();
  LowerEdge above = LowerEdge::outside();
  LowerEdge above_right = LowerEdge::outside();

  /// Warp-wide. Moves on past the macroblock that `chose` this lane's vector.
  VPIPE_DEVICE void advance(MotionVector chose, const LowerEdge& from_above, bool has_top) {
    const int first = lane() & -kPatches;
    left_upper = shuffle(chose, first + 2);
    left_lower = shuffle(chose, first + 6);
    const LowerEdge upper_row{shuffle(chose, first % 16 + 4), shuffle(chose, first % 16 + 6)};
    above_left = above.right;
    above = above_right;
    above_right = select(has_top, select(half_warp() == 0, from_above, upper_row), LowerEdge::outside());
  }

  VPIPE_DEVICE Predictors predictors() const {
    return {left_upper, above.left, either(above_right.left, above_left)};
  }

  /// The neighbour that this lane's partition mostly predicts from, if the macroblock has that `shape`.
  VPIPE_DEVICE MotionVector beside(Shape shape) const {
    const bool second = half_start(shape) != 0;
    if (shape == Shape::p16x8) return second ? left_lower : above.left;
    return second ? above_right.left : left_upper;
  }

  /// Warp-wide.
  VPIPE_DEVICE int intra_neighbours() const {
    const auto unused = [](MotionVector vector) { return vector == MotionVector::none() ? 1 : 0; };
    const int own = unused(left_upper) | unused(above_left) << 1 | unused(above.left) << 2 |
                    unused(above_right.left) << 3;
    return simt::population(own & in_other_list(own));
  }
};

/// All that a macroblock's turn needs which does not depend on its neighbours.
struct Turn {
  Proposal proposal;
  CostModel model;
  int intra_cost;
  int col_zero;

  static VPIPE_DEVICE Turn of(const PictureJob& job, int index) {
    return {search_records<Proposal>(job)[index], CostModel(qp_at(job, index), bit_price(job, index)),
            simt::global(job.intra_estimates)[index].cost, job.col_zero(index)};
  }
};

/// A choice, with this lane's vector.
struct Option {
  MotionVector vector;
  int cost;

  VPIPE_DEVICE void keep_better(const Option& other) { *this = select(other.cost < cost, other, *this); }
};

/// Warp-wide. The better of the two lists' choices that use that list alone.
VPIPE_DEVICE Option single_list(MotionVector vector, int cost) {
  const int rival = in_other_list(cost);
  return {cost < rival + 1 - lane_list() ? vector : MotionVector::none(), minimum(cost, rival)};
}

/// Warp-wide. It has no branch, so that it runs while the direct prediction is loaded.
VPIPE_DEVICE Option best_proposed(const Turn& turn, const Rim& rim, MotionVector median,
                                  const PatchMatcher& matcher) {
  const Proposal& proposal = turn.proposal;
  const MotionVector whole = proposal.whole[lane_list()];
  const BitsQ2 bits_q2 = vector_bits_q2(whole, median);
  Option best = single_list(whole, proposal.single_costs[lane_list()] + matcher.price(kB16x16Bits + bits_q2));
  best.keep_better(
      {whole, proposal.bi_cost + matcher.price(kB16x16Bits + kBiBits + bits_q2 + in_other_list(bits_q2))});

  const Shape shape = proposal.shape;
  const MotionVector half = proposal.halves[lane_list()][minimum(half_start(shape), 1)];
  const MotionVector beside = rim.beside(shape);
  const BitsQ2 own_q2 = half.used() ? vector_bits_q2(half, beside.used() ? beside : median) + kBiBits / 2 : 0;
  // In either shape, the opposite patch is in the other half.
  const BitsQ2 list_q2 = own_q2 + simt::shuffle_xor(own_q2, kPatches - 1);
  const BitsQ2 split_q2 = kB16x8Bits + list_q2 + in_other_list(list_q2);
  best.keep_better(
      {half, shape != Shape::p16x16 ? proposal.split_cost + matcher.price(split_q2) : INT32_MAX});
  return best;
}

/// Warp-wide. The better of the lists' predicted vectors alone. Each has this `prediction`, which is its part
/// of the direct one with that `score`, unless a still quadrant makes the two differ.
VPIPE_DEVICE Option best_predicted(const Turn& turn, MotionVector median, const Patch& prediction,
                                   const PatchMatcher::Score& score, const PatchMatcher& matcher) {
  const int error =
      turn.col_zero == 0 || median == MotionVector{} ? matcher.error(prediction) : kMaxCost / kPatches;
  const int earlier = macroblock_sum(lane_list() == 0 ? error : 0);
  const int later = macroblock_sum(lane_list() == 0 ? 0 : error);
  return {(later < earlier) == (lane_list() == 1) ? median : MotionVector::none(),
          cost_beside(score, minimum(earlier, later)) + matcher.price(kB16x16Bits + kZeroVectorBits)};
}

/// Warp-wide. Each quadrant takes its proposal, or this lane's `direct` vector with that `score`.
VPIPE_DEVICE Option best_quadrants(const Proposal& proposal, MotionVector median, MotionVector direct,
                                   const PatchMatcher::Score& score, const PatchMatcher& matcher) {
  const bool offered = proposal.has_quadrants;
  const MotionVector own = offered ? proposal.quadrants[lane_list()][patch_quadrant()] : MotionVector::none();
  const int cost = offered ? proposal.quadrant_costs[patch_quadrant()] : 0;
  const BitsQ2 own_q2 = own.used() ? vector_bits_q2(own, median) + kBiBits / 2 : 0;
  Option part{direct, PatchMatcher::quadrant_cost(score)};
  part.keep_better({own, cost + matcher.price(own_q2 + in_other_list(own_q2))});
  const int total = macroblock_sum(part.cost / 4) + matcher.price(kB8x8Bits);
  return {part.vector, offered ? total : INT32_MAX};
}

/// Warp-wide. Returns this lane's final vector. It calls `load_more()` behind its own loads.
template <class Load>
VPIPE_DEVICE MotionVector take_turn(const PatchMatcher& matcher, const Turn& turn, const Rim& rim,
                                    BitsQ2 chain_bits_q2, Load load_more) {
  // 8.4.1.2.2
  const Predictors predictors = rim.predictors();
  const MotionVector median = predictors.median(0);
  const MotionVector direct = (turn.col_zero >> patch_quadrant() & 1) != 0 ? MotionVector{} : median;
  const Patch prediction = matcher.predict<true>(direct);
  load_more();
  const bool offered = predictors.any_uses(0);
  const bool used = !other_list_votes(offered) || offered;

  Option other = best_proposed(turn, rim, median, matcher);
  // Only half of its neighbours have chosen, so each counts twice.
  const int chain_cost = matcher.price(2 * rim.intra_neighbours() * chain_bits_q2);
  other.keep_better(
      {MotionVector::none(), turn.intra_cost < kMaxCost ? turn.intra_cost + chain_cost : INT32_MAX});

  const PatchMatcher::Score score = matcher.score(prediction, used, other.cost / 2);
  const MotionVector inferred = used ? direct : MotionVector::none();
  Option best{inferred, minimum(score.uncoded, score.cost + matcher.price(kDirectBits))};
  best.keep_better(other);
  best.keep_better(best_predicted(turn, median, prediction, score, matcher));
  if (any(turn.proposal.has_quadrants))
    best.keep_better(best_quadrants(turn.proposal, median, inferred, score, matcher));
  return best.vector;
}

struct ChooseProposals : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 20;
  /// The lanes of a row load this many turns at once.
  static constexpr int kTurnsAtOnce = 16;

  struct Shared {
    Turn turns[2][kTurnsAtOnce];
    JobCopy job;
  };

  static constexpr int blocks(const PictureJob& job) {
    return job.effort.quick ? divide_up(job.size.mb_height, 2) : 0;
  }

  static VPIPE_DEVICE LowerEdge load_edge(const FieldEntry* entry) {
    if (entry == nullptr) return LowerEdge::outside();
    return bit_cast<LowerEdge>(
        simt::load_relaxed(reinterpret_cast<const std::uint64_t*>(&entry->motion.lists[lane_list()][2])));
  }

  VPIPE_DEVICE void run(const PictureJob& original, int /*block*/, Shared& shared) const {
    const PictureJob& job = shared.job.of(original);
    const int width = job.size.mb_width;
    const int ticket = take_rows(job);
    const bool has_row = 2 * ticket + half_warp() < job.size.mb_height;
    const int y = has_row ? 2 * ticket + half_warp() : 2 * ticket;
    const bool has_top = job.slicing.continues(y);
    FieldEntry* const row = simt::global(job.fields[1]) + y * width;
    const auto above = [&](int x) {
      return half_warp() == 0 && has_top && x < width ? row - width + x : nullptr;
    };
    const auto await = [&](LowerEdge edge, int x) {
      for (; any(edge.is_pending()); edge = load_edge(above(x))) simt::pause();
      return edge;
    };

    const PatchPicture picture(job);
    Rim rim;
    for (const int x : {0, 1}) rim.advance(MotionVector::outside(), await(load_edge(above(x)), x), has_top);
    const BitsQ2 chain_bits_q2 = job.effort.chain_bits_q2;
#pragma unroll 1
    for (int step = 0; step < width + 2; ++step) {
      const int x = step - 2 * half_warp();
      if (step % kTurnsAtOnce == 0) {
        simt::sync_warp();
        shared.turns[half_warp()][lane() % kTurnsAtOnce] =
            Turn::of(job, y * width + clamp(x + lane() % kTurnsAtOnce, 0, width - 1));
        simt::sync_warp();
      }
      const Turn& turn = shared.turns[half_warp()][step % kTurnsAtOnce];
      const PatchMatcher matcher(picture, {clamp(x, 0, width - 1), y, 0, has_top}, turn.model);
      LowerEdge edge{};
      const MotionVector chosen =
          take_turn(matcher, turn, rim, chain_bits_q2, [&] { edge = load_edge(above(x + 2)); });
      const bool inside = has_row && x >= 0 && x < width;
      if (inside && lane() % 2 == 0) publish(row[x].motion.lists[lane_list()][patch_quadrant()], chosen);
      rim.advance(inside ? chosen : MotionVector::outside(), await(edge, x + 2), has_top);
    }
  }
};

}  // namespace

void choose_proposals(const Pictures& pictures) {
  launch(ChooseProposals{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
