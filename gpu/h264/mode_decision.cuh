#pragma once

// Choosing a macroblock's partitions and vectors from its candidates, one to a lane.

#include "h264/candidates.cuh"
#include "h264/vector_prediction.cuh"

namespace vpipe::gpu {

/// The `FieldEntry::skip_gain`s of the three macroblocks that predict from this one.
struct Successors {
  int right;
  int below;
  int below_left;
};

struct Decision {
  Motion motion;
  int cost;
};

template <int kLists>
class ModeDecision {
 public:
  static constexpr int kIntraLane = kMaxCandidates;

  VPIPE_DEVICE ModeDecision(const Candidates<kLists>& candidates, const Neighbourhood<kLists>& around,
                            const Matcher<kLists>& matcher)
      : candidates_(candidates),
        around_(around),
        model_(matcher.model),
        still_(matcher.still),
        inferred_(around.inferred(matcher.still)),
        own_(candidates.own()) {}

  /// In a P picture: charges each candidate a share of what it would cost those that have already chosen.
  VPIPE_DEVICE void charge(const Successors& next) {
    const MotionVector own = lane() == kIntraLane ? MotionVector::none() : own_.vectors.list[0];
    const auto at = [&](int x, int y) { return around_.at(0, x, y); };
    const int right = burden(at(2, 0), next.right, {own, at(2, -1), either(at(4, -1), at(1, -1))});
    const int below = burden(at(0, 2), next.below, {at(-1, 2), own, either(at(2, 1), at(-1, 1))}) +
                      burden(at(-2, 2), next.below_left, {at(-3, 2), at(-2, 1), own});
    burden_ = right + below;
    own_.quadrants[1] += right;
    own_.quadrants[2] += below;
  }

  /// The best of those with one partition.
  VPIPE_DEVICE Decision whole() const {
    Decision best = pick(15, own_.vectors == inferred_ ? inferred_cost() + burden_ : kMaxCost, {});
    keep_better(partition<Shape::p16x16>(), best);
    return best;
  }

  VPIPE_DEVICE void try_splits(Decision& best) const {
    if (best.cost <= least_split_cost()) return;
    keep_better(partition<Shape::p16x8>(), best);
    keep_better(partition<Shape::p8x16>(), best);
    keep_better(partition<Shape::p8x8>(), best);
  }

  VPIPE_DEVICE void try_intra(int cost, Decision& best) const {
    if (cost < kMaxCost) keep_better({Motion::intra(), cost + simt::shuffle(burden_, kIntraLane)}, best);
  }

  /// In a P picture.
  VPIPE_DEVICE int skip_gain(const Motion& motion) const {
    bool chosen = candidates_.holds_one();
#pragma unroll
    for (int i = 0; i < 4; ++i) chosen = chosen && own_.vectors == motion.at<kLists>(i);
    const int sent =
        sum_of(own_.quadrants) - burden_ + header_price(Shape::p16x16) + model_.price(kZeroVectorQuarters);
    return kMaxCost - cheapest(kMaxCost - (chosen ? maximum(sent - own_.uncoded, 0) : 0)).cost;
  }

 private:
  VPIPE_DEVICE Vectors<kLists> in_quadrant(const Vectors<kLists>& vectors, int quadrant) const {
    return vectors.applied((still_ >> quadrant & 1) != 0);
  }

  /// Of all but the vectors and the residual.
  VPIPE_DEVICE int header_price(Shape shape) const {
    const int whole = kLists == 1 ? kP16x16Quarters : kB16x16Quarters;
    const int halves = kLists == 1 ? kP16x8Quarters : kB16x8Quarters;
    const int quadrants = kLists == 1 ? kP8x8Quarters : kB8x8Quarters;
    return model_.price(shape == Shape::p16x16 ? whole : shape == Shape::p8x8 ? quadrants : halves);
  }

  /// Of this lane's candidate, if a skip infers it.
  VPIPE_DEVICE int inferred_cost() const {
    if (kLists == 1) return own_.uncoded;
    return minimum(own_.uncoded, sum_of(own_.quadrants) + model_.price(kDirectQuarters));
  }

  /// What a later macroblock pays for its `vector` with these `predictors`, over the least that it could.
  VPIPE_DEVICE int burden(MotionVector vector, int skip_gain, const Predictors& predictors) const {
    if (!vector.used() || vector == predictors.skip()) return 0;
    const int quarters = vector_quarters(vector, predictors.median(vector.reference())) - kZeroVectorQuarters;
    return static_cast<int>(std::int64_t{skip_gain + model_.price(quarters)} * kSuccessorShare >> 8);
  }

  static VPIPE_DEVICE void keep_better(const Decision& other, Decision& best) {
    if (other.cost < best.cost) best = other;
  }

  /// Gives `quadrants` the vectors of the lane whose `cost` is least.
  VPIPE_DEVICE Decision pick(int quadrants, int cost, Decision so_far) const {
    const Cheapest best = cheapest(candidates_.holds_one() ? cost : kMaxCost);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((quadrants >> i & 1) != 0) so_far.motion.set(i, in_quadrant(candidates_[best.lane].vectors, i));
    }
    so_far.cost += best.cost;
    return so_far;
  }

  template <Shape kShape>
  VPIPE_DEVICE Decision partition() const {
    Decision decision{{}, header_price(kShape)};
#pragma unroll
    for (int i = 0; i < partition_count(kShape); ++i) {
      int price = model_.price(motion_quarters(own_.vectors, [&](int list, int reference) {
        return around_.predict(list, reference, kShape, i, decision.motion);
      }));
      if (own_.vectors.depends_on_stillness()) price = kMaxCost;
      if (kLists == 2 && kShape == Shape::p8x8)
        price = in_quadrant(own_.vectors, i) == in_quadrant(inferred_, i)
                    ? 0
                    : price + model_.price(kSubTypeQuarters);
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

  const Candidates<kLists>& candidates_;
  const Neighbourhood<kLists>& around_;
  const CostModel& model_;
  int still_;
  Vectors<kLists> inferred_;
  Candidate<kLists> own_;  ///< Its quadrants include the successors' burden.
  int burden_ = 0;
};

}  // namespace vpipe::gpu
