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

/// What a macroblock brings to its turn. It is loaded a turn early.
struct Turn {
  MbPosition pos;
  int qp;
  ShareQ8 bit_price;
  int col_zero;

  static VPIPE_DEVICE Turn at(const PictureJob& job, int x, int y) {
    const MbPosition pos{x, y, y * job.size.mb_width + x, false};
    return {pos, job.qp_at(pos.index), job.bit_price(pos.index), job.reference(1, 0).col_zero()[pos.index]};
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

/// Warp-wide. `part` is this lane's vector in the proposal's partitions.
VPIPE_DEVICE Option best_proposed(const Proposal& proposal, MotionVector part, const Rim& rim,
                                  MotionVector median, const PatchMatcher& matcher, int k3, int k2) {
  const MotionVector whole = lane_list() == 0 ? proposal.whole[0] : proposal.whole[1];
  const int single_cost = lane_list() == 0 ? proposal.single_costs[0] : proposal.single_costs[1];
  const BitsQ2 bits_q2 = vector_bits_q2(whole, median) + (k3 >> 8);
  Option best = single_list(whole, single_cost + matcher.price(kB16x16Bits + bits_q2 + k2));
  best.keep_better(
      {whole, proposal.bi_cost + matcher.price(kB16x16Bits + kBiBits + bits_q2 + in_other_list(bits_q2))});
  if (!any(proposal.shape != Shape::p16x16)) return best;

  const bool sends = part.used() && lane() % kPatches == 2 * half_start(proposal.shape);
  const MotionVector beside = rim.beside(proposal.shape);
  const BitsQ2 each_q2 = vector_bits_q2(part, beside.used() ? beside : median) + kBiBits / 2;
  const BitsQ2 split_bits_q2 = simt::group_sum<2 * kPatches>(sends ? each_q2 : 0) + kB16x8Bits;
  if (proposal.shape != Shape::p16x16)
    best.keep_better({part, proposal.split_cost + matcher.price(split_bits_q2)});
  return best;
}

/// Warp-wide. Returns this lane's final vector.
VPIPE_DEVICE MotionVector take_turn(const PictureJob& job, const PatchPicture& picture, const Turn& turn,
                                    const Rim& rim) {
  const Proposal proposal = search_records<Proposal>(job)[turn.pos.index];
  const MotionVector part =
      simt::global(job.fields[0])[turn.pos.index].motion.lists[lane_list()][patch_quadrant()];
  const IntraEstimate intra = simt::global(job.intra_estimates)[turn.pos.index];
  const PatchMatcher matcher(picture, turn.pos, CostModel(turn.qp, turn.bit_price));

  // 8.4.1.2.2
  const Predictors predictors = rim.predictors();
  const MotionVector median = predictors.median(0);
  const int offered = int{predictors.any_uses(0)};
  const bool used = in_other_list(offered) == 0 || offered != 0;
  const MotionVector direct = (turn.col_zero >> patch_quadrant() & 1) != 0 ? MotionVector{} : median;
  const Patch prediction = matcher.predict(direct);

  const Option proposed = best_proposed(proposal, part, rim, median, matcher, job.effort.k3, job.effort.k2);
  const auto [cost, uncoded] = matcher.score(prediction, used, proposed.cost / 2);
  Option best{used ? direct : MotionVector::none(), minimum(uncoded, cost + matcher.price(kDirectBits))};
  best.keep_better(proposed);
  if ((job.effort.k3 & 1) != 0) {
    const int error = simt::group_sum<kPatches>(matcher.error(prediction));
    const bool valid = turn.col_zero == 0 || median == MotionVector{};
    best.keep_better(
        single_list(median, valid ? maximum(error - uncoded + cost, error / 4) +
                                        matcher.price(kB16x16Bits + kZeroVectorBits + job.effort.k2)
                                  : kMaxCost));
  }
  if ((job.effort.k3 & 2) != 0) {
    const int left_differs = int{rim.left_upper.used() && rim.left_upper != median};
    const MotionVector vector =
        (in_other_list(left_differs) | left_differs) != 0 ? rim.left_upper : rim.above.left;
    const int sends = int{vector.used()};
    const int other_sends = in_other_list(sends);
    const BitsQ2 bits_q2 = sends != 0 ? vector_bits_q2(vector, median) + kBiBits / 2 : 0;
    const int own = matcher.score(matcher.predict(sends != 0 ? vector : median), sends != 0).cost +
                    matcher.price(kB16x16Bits + bits_q2 + in_other_list(bits_q2));
    if (sends + other_sends != 0) best.keep_better({sends != 0 ? vector : MotionVector::none(), own});
  }
  // Only half of its neighbours have chosen, so each counts twice.
  const BitsQ2 chain_bits_q2 = 2 * rim.intra_neighbours() * job.effort.chain_bits_q2;
  if (intra.cost < kMaxCost)
    best.keep_better({MotionVector::none(), intra.cost + matcher.price(chain_bits_q2)});
  return best.vector;
}

struct ChooseProposals : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 16;
  using Shared = JobCopy;

  static constexpr int blocks(const PictureJob& job) {
    return job.effort.quick ? divide_up(job.size.mb_height, 2) : 0;
  }

  static VPIPE_DEVICE LowerEdge load_edge(const FieldEntry* entry) {
    if (entry == nullptr) return LowerEdge::outside();
    return bit_cast<LowerEdge>(
        simt::load_relaxed(reinterpret_cast<const std::uint64_t*>(&entry->motion.lists[lane_list()][2])));
  }

  VPIPE_DEVICE void run(const PictureJob& original, int /*block*/, JobCopy& copy) const {
    const PictureJob& job = copy.of(original);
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
    Turn turn = Turn::at(job, 0, y);
#pragma unroll 1
    for (int step = 0; step < width + 2; ++step) {
      const int x = step - 2 * half_warp();
      const Turn next = Turn::at(job, clamp(x + 1, 0, width - 1), y);
      const LowerEdge edge = load_edge(above(x + 2));
      const MotionVector chosen = take_turn(job, picture, turn, rim);
      const bool inside = has_row && x >= 0 && x < width;
      if (inside && lane() % 2 == 0) publish(row[x].motion.lists[lane_list()][patch_quadrant()], chosen);
      rim.advance(inside ? chosen : MotionVector::outside(), await(edge, x + 2), has_top);
      turn = next;
    }
  }
};

}  // namespace

void choose_proposals(const Pictures& pictures) {
  launch(ChooseProposals{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
