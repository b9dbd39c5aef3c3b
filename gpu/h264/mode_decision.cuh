#pragma once

// Choosing a macroblock's partitions and vectors from its candidates, one to a lane.

#include "h264/candidates.cuh"
#include "h264/vector_prediction.cuh"

namespace vpipe::gpu {

/// One of the three macroblocks that predict from this one.
struct Successor {
  int skip_gain;
  int still;
};

struct Successors {
  Successor right;
  Successor below;
  Successor below_left;
  int share;  ///< How much they count.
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
                            const Matcher<kLists>& matcher, const Successors& next)
      : candidates_(candidates),
        around_(around),
        model_(matcher.model),
        still_(matcher.still),
        inferred_(around.inferred(matcher.still)),
        own_(candidates.own()) {
    const Vectors<kLists> v = select(lane() == kIntraLane, Vectors<kLists>::none(), own_.vectors);
    const Vectors<kLists> upper_right = in_quadrant(v, 1);
    const Vectors<kLists> lower_left = in_quadrant(v, 2);
    const int right = burden(around.at(2, 0), next.right, [&](int l) {
      return Predictors{upper_right.list[l], around.at(l, 2, -1),
                        either(around.at(l, 4, -1), around.at(l, 1, -1))};
    });
    const int below = burden(around.at(0, 2), next.below,
                             [&](int l) {
                               return Predictors{around.at(l, -1, 2), lower_left.list[l],
                                                 either(around.at(l, 2, 1), around.at(l, -1, 1))};
                             }) +
                      burden(around.at(-2, 2), next.below_left, [&](int l) {
                        return Predictors{around.at(l, -3, 2), around.at(l, -2, 1), lower_left.list[l]};
                      });
    burden_ = (right * next.share >> 8) + (below * next.share >> 8);
    own_.quadrants[1] += right * next.share >> 8;
    own_.quadrants[2] += below * next.share >> 8;
  }

  VPIPE_DEVICE FieldEntry decide(int intra_cost) const {
    Decision best = pick(15, own_.vectors == inferred_ ? inferred_cost() + burden_ : kMaxCost, {});
    keep_better(partition<Shape::p16x16>(), best);
    if (best.cost > least_split_cost()) {
      keep_better(partition<Shape::p16x8>(), best);
      keep_better(partition<Shape::p8x16>(), best);
      keep_better(partition<Shape::p8x8>(), best);
    }
    if (intra_cost < kMaxCost)
      keep_better({Motion::intra(), intra_cost + simt::shuffle(burden_, kIntraLane)}, best);
    return {best.motion, skip_gain(best.motion)};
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
    return minimum(own_.uncoded, sum_of(own_.quadrants) - burden_ + model_.price(kDirectQuarters));
  }

  /// What a later macroblock pays for its `vectors` with these `predictors(list)`, over the least that it
  /// could.
  template <class Source>
  VPIPE_DEVICE int burden(const Vectors<kLists>& vectors, const Successor& successor,
                          Source predictors) const {
    if (!vectors.inter() || vectors == infer<kLists>(predictors, 15 * (successor.still & 1))) return 0;
    int quarters = 0;
#pragma unroll
    for (int list = 0; list < kLists; ++list) {
      const MotionVector vector = vectors.list[list];
      if (vector.used())
        quarters +=
            vector_quarters(vector, predictors(list).median(vector.reference())) - kZeroVectorQuarters;
    }
    return successor.skip_gain + model_.price(quarters);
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

  VPIPE_DEVICE int skip_gain(const Motion& motion) const {
    bool chosen = candidates_.holds_one();
#pragma unroll
    for (int i = 0; i < 4; ++i) chosen = chosen && in_quadrant(own_.vectors, i) == motion.at<kLists>(i);
    const int sent =
        sum_of(own_.quadrants) - burden_ + header_price(Shape::p16x16) +
        model_.price(kZeroVectorQuarters + (own_.vectors.both() ? kZeroVectorQuarters + kBiQuarters : 0));
    return kMaxCost - cheapest(kMaxCost - (chosen ? maximum(sent - inferred_cost(), 0) : 0)).cost;
  }

  const Candidates<kLists>& candidates_;
  const Neighbourhood<kLists>& around_;
  const CostModel& model_;
  int still_;
  Vectors<kLists> inferred_;
  Candidate<kLists> own_;  ///< Its quadrants include the successors' burden.
  int burden_;
};

}  // namespace vpipe::gpu
