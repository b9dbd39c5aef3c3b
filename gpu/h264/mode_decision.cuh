#pragma once

// Choosing a macroblock's partitions and vectors from its candidates, one to a lane.

#include "h264/candidates.cuh"
#include "h264/vector_prediction.cuh"

namespace vpipe::gpu {

/// The `skip_gain` of the three macroblocks that predict from this one.
struct SuccessorGains {
  int right;
  int below;
  int below_left;
};

struct Decision {
  Motion motion;
  int cost;
};

class ModeDecision {
 public:
  static constexpr int kIntraLane = SearchState::kCapacity;

  /// `share` is how much the successors count.
  VPIPE_DEVICE ModeDecision(const Candidates& candidates, const Neighbourhood& around, const CostModel& model,
                            const SuccessorGains& gains, int share)
      : candidates_(candidates), around_(around), model_(model), own_(candidates.own()) {
    const MotionVector v = lane() == kIntraLane ? MotionVector::intra() : own_.vector;
    const auto at = [&](int x, int y) { return around.at(x, y); };
    const int right = burden(at(2, 0), {v, at(2, -1), either(at(4, -1), at(1, -1))}, gains.right);
    const int below = burden(at(0, 2), {at(-1, 2), v, either(at(2, 1), at(-1, 1))}, gains.below) +
                      burden(at(-2, 2), {at(-3, 2), at(-2, 1), v}, gains.below_left);
    burden_ = (right * share >> 8) + (below * share >> 8);
    own_.quadrants[1] += right * share >> 8;
    own_.quadrants[2] += below * share >> 8;
  }

  VPIPE_DEVICE FieldEntry decide(int intra_cost) const {
    Decision best = partition<Shape::p16x16>();
    const bool skips = own_.vector == around_.whole().skip();
    keep_better(pick(15, skips ? own_.uncoded + burden_ : kMaxCost, {}), best);
    if (best.cost > least_split_cost()) {
      keep_better(partition<Shape::p16x8>(), best);
      keep_better(partition<Shape::p8x16>(), best);
      keep_better(partition<Shape::p8x8>(), best);
    }
    if (intra_cost < kMaxCost) {
      keep_better({Motion::all(MotionVector::intra()), intra_cost + simt::shuffle(burden_, kIntraLane)},
                  best);
    }
    return {best.motion, skip_gain(best.motion)};
  }

 private:
  static constexpr int kZeroVectorQuarters = 8;

  static constexpr int header_quarters(Shape shape) {
    const int mb_type_bits = shape == Shape::p16x16 ? 1
                             : shape == Shape::p8x8 ? 9
                                                    : 3;  // with any sub_mb_type
    return 4 * mb_type_bits;
  }

  VPIPE_DEVICE int header_price(Shape shape) const {
    return model_.price(header_quarters(shape) + kUnskippedQuarters +
                        kSplitQuarters * (partition_count(shape) - 1));
  }

  /// What a later macroblock pays for its `vector` with these predictors, over the least that it could.
  VPIPE_DEVICE int burden(MotionVector vector, const Predictors& predictors, int gain) const {
    if (!vector.inter() || vector == predictors.skip()) return 0;
    return gain + model_.price(vector_quarters(vector, predictors.median()) - kZeroVectorQuarters);
  }

  static VPIPE_DEVICE void keep_better(const Decision& other, Decision& best) {
    if (other.cost < best.cost) best = other;
  }

  /// Gives `quadrants` the vector of the lane whose `cost` is least.
  VPIPE_DEVICE Decision pick(int quadrants, int cost, Decision so_far) const {
    const Cheapest best = cheapest(candidates_.holds_one() ? cost : kMaxCost);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((quadrants >> i & 1) != 0) so_far.motion.quadrants[i] = candidates_[best.lane].vector;
    }
    so_far.cost += best.cost;
    return so_far;
  }

  template <Shape kShape>
  VPIPE_DEVICE Decision partition() const {
    Decision decision{{}, header_price(kShape)};
#pragma unroll
    for (int i = 0; i < partition_count(kShape); ++i) {
      const int price =
          model_.price(vector_quarters(own_.vector, around_.predict(kShape, i, decision.motion)));
      decision =
          pick(quadrants_of(kShape, i), sum_of(own_.quadrants, quadrants_of(kShape, i)) + price, decision);
    }
    return decision;
  }

  VPIPE_DEVICE int least_split_cost() const {
    int cost = header_price(Shape::p16x8) + model_.price(2 * kZeroVectorQuarters);
#pragma unroll
    for (const int quadrant : own_.quadrants) cost += cheapest(quadrant).cost;
    return cost;
  }

  VPIPE_DEVICE int skip_gain(const Motion& motion) const {
    const bool chosen =
        candidates_.holds_one() && own_.vector == motion.quadrants[0] && shape_of(motion) == Shape::p16x16;
    const int coded =
        sum_of(own_.quadrants) - burden_ + header_price(Shape::p16x16) + model_.price(kZeroVectorQuarters);
    return simt::group_sum<32>(chosen ? maximum(coded - own_.uncoded, 0) : 0);
  }

  const Candidates& candidates_;
  const Neighbourhood& around_;
  const CostModel& model_;
  Candidate own_;  ///< Its quadrants include the successors' burden.
  int burden_;
};

}  // namespace vpipe::gpu
