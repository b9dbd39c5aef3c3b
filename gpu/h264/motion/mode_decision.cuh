#pragma once

// Chooses a macroblock's partitions and vectors by RD cost. Each lane holds one of its candidates.

#include "gpu/h264/motion/candidates.cuh"
#include "gpu/h264/motion/vector_prediction.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

/// The `FieldEntry::skip_gain`s of the three macroblocks that predict from this one.
struct Successors {
  int right;
  int below;
  int below_left;

  /// With no `field`, they are all 0.
  static VPIPE_DEVICE Successors of(const PictureJob& job, const MbPosition& pos, const FieldEntry* field) {
    const auto gain = [&](bool exists, int offset) {
      return exists && field != nullptr ? simt::global(field)[pos.index + offset].skip_gain : 0;
    };
    const bool below = pos.y + 1 < job.size.mb_height && job.slicing.continues(pos.y + 1);
    return {gain(pos.x + 1 < job.size.mb_width, 1), gain(below, job.size.mb_width),
            gain(below && pos.x > 0, job.size.mb_width - 1)};
  }
};

/// The shapes of partitions that are to be tried.
struct Shapes {
  int bits;

  static constexpr Shapes all() { return {~0}; }
  static constexpr Shapes like(Shape shape) {
    return {shape == Shape::p16x16 ? bit(Shape::p16x8) | bit(Shape::p8x16) : bit(shape)};
  }
  static constexpr int bit(Shape shape) { return 1 << static_cast<int>(shape); }
  [[nodiscard]] constexpr bool has(Shape shape) const { return (bits & bit(shape)) != 0; }
};

/// A lane has the vectors of quadrant `lane() % 4`.
template <int kLists>
struct Decision {
  Vectors<kLists> vectors;
  int cost;

  VPIPE_DEVICE void keep_better(const Decision& other) { *this = select(other.cost < cost, other, *this); }

  /// Warp-wide.
  VPIPE_DEVICE bool is_whole() const { return !any(vectors != shuffle(vectors, 0)); }

  /// Warp-wide.
  VPIPE_DEVICE Shape shape() const {
    const bool splits_rows = any(vectors != shuffle(vectors, lane() ^ 1));
    const bool splits_columns = any(vectors != shuffle(vectors, lane() ^ 2));
    return static_cast<Shape>(2 * int{splits_rows} + int{splits_columns});
  }

  VPIPE_DEVICE void store(Motion& motion) const {
    if (lane() < 4) motion.set(lane(), vectors);
  }
};

template <int kLists>
class ModeDecision {
 public:
  using Choice = Decision<kLists>;
  static constexpr int kIntraLane = kMaxCandidates;

  /// It overwrites the macroblock's own quadrants in `around`.
  VPIPE_DEVICE ModeDecision(const Candidates<kLists>& candidates, Neighbourhood<kLists>& around,
                            const Matcher<kLists>& matcher)
      : candidates_(candidates),
        around_(around),
        model_(matcher.model),
        effort_(matcher.effort),
        col_zero_(matcher.col_zero),
        own_(candidates.own()) {}

  /// Charges each candidate a share of what it would cost the three macroblocks that predict their vectors
  /// from this one. That makes the field coherent and its skips common.
  VPIPE_DEVICE void charge(const Successors& next) {
    const auto own = select(lane() == kIntraLane, Vectors<kLists>::none(), own_.vectors.applied(false));
    const auto at = [&](int list, int x, int y) { return around_.at(list, x, y); };
    const int right = successor_cost(around_.at(2, 0), next.right, [&](int list) {
      return Predictors{own.list[list], at(list, 2, -1), either(at(list, 4, -1), at(list, 1, -1))};
    });
    const int below =
        successor_cost(
            around_.at(0, 2), next.below,
            [&](int list) {
              return Predictors{at(list, -1, 2), own.list[list], either(at(list, 2, 1), at(list, -1, 1))};
            }) +
        successor_cost(around_.at(-2, 2), next.below_left, [&](int list) {
          return Predictors{at(list, -3, 2), at(list, -2, 1), own.list[list]};
        });
    successor_cost_ = right + below;
    own_.quadrants[1] += right;
    own_.quadrants[2] += below;
  }

  /// The best choice with one partition.
  VPIPE_DEVICE Choice whole() const {
    Choice best = pick(own_.vectors == around_.inferred ? inferred_cost() + successor_cost_ : kMaxCost);
    Choice sent = pick(sum_of(own_.quadrants) + vector_price([&](int list, int reference) {
                         return around_.predicted[reference].list[list];
                       }));
    sent.cost += header_price(Shape::p16x16);
    best.keep_better(sent);
    return best;
  }

  VPIPE_DEVICE void try_splits(Choice& best, Shapes shapes) {
    int least = 0;
#pragma unroll
    for (const int quadrant : own_.quadrants) least += cheapest(quadrant).cost;
    const int zero_vector = model_.price(kZeroVectorBits);
    if (best.cost <= least + header_price(Shape::p16x8) + model_.price(2 * kZeroVectorBits)) return;
#pragma unroll 1
    for (int i = 0; i < 2; ++i) {
      const Shape shape = i == 0 ? Shape::p16x8 : Shape::p8x16;
      if (shapes.has(shape)) best.keep_better(split<2>(shape));
    }
    // A B picture's quadrants may be direct, and send nothing.
    if (shapes.has(Shape::p8x8) &&
        best.cost > least + header_price(Shape::p8x8) + (kLists == 1 ? 4 * zero_vector : 0))
      best.keep_better(split<4>(Shape::p8x8));
  }

  VPIPE_DEVICE void try_intra(int cost, Choice& best) const {
    if (cost < kMaxCost)
      best.keep_better({Vectors<kLists>::none(), cost + simt::shuffle(successor_cost_, kIntraLane)});
  }

  /// What `best` saves if a skip infers it.
  VPIPE_DEVICE int skip_gain(const Choice& best) const {
    const bool chosen = best.is_whole() && candidates_.holds_one() && own_.vectors == best.vectors;
    const int sent = sum_of(own_.quadrants) - successor_cost_ + header_price(Shape::p16x16) +
                     model_.price(best.vectors.both() ? kBiBits + 2 * kZeroVectorBits : kZeroVectorBits);
    return kMaxCost - cheapest(kMaxCost - (chosen ? maximum(sent - inferred_cost(), 0) : 0)).cost;
  }

 private:
  VPIPE_DEVICE Vectors<kLists> in_quadrant(const Vectors<kLists>& vectors, int quadrant) const {
    return vectors.applied((col_zero_ >> quadrant & 1) != 0);
  }

  /// The price of all but the vectors and the residual.
  VPIPE_DEVICE int header_price(Shape shape) const {
    const int whole = kLists == 1 ? kP16x16Bits : kB16x16Bits;
    const int halves = kLists == 1 ? kP16x8Bits : kB16x8Bits;
    const int quadrants = kLists == 1 ? kP8x8Bits : kB8x8Bits;
    return model_.price(shape == Shape::p16x16 ? whole : shape == Shape::p8x8 ? quadrants : halves);
  }

  /// The cost of this lane's candidate, if a skip infers it.
  VPIPE_DEVICE int inferred_cost() const {
    if (kLists == 1) return own_.uncoded;
    return minimum(own_.uncoded, sum_of(own_.quadrants) - successor_cost_ + model_.price(kDirectBits));
  }

  /// The share that is charged of what a later macroblock pays for its `vectors` with these
  /// `predictors(list)`, over the least that it could.
  template <class Source>
  VPIPE_DEVICE int successor_cost(const Vectors<kLists>& vectors, int skip_gain, Source predictors) const {
    if (!vectors.inter() || vectors == infer<kLists>(predictors, 0)) return 0;
    BitsQ2 bits_q2 = 0;
#pragma unroll
    for (int list = 0; list < kLists; ++list) {
      const MotionVector vector = vectors.list[list];
      if (vector.used())
        bits_q2 += vector_bits_q2(vector, predictors(list).median(vector.reference())) - kZeroVectorBits;
    }
    return (skip_gain >> 4) * (effort_.successor_skip_share >> 4) +
           model_.price(bits_q2 * effort_.successor_vector_share >> 8);
  }

  /// The candidate of the lane whose `cost` is least.
  VPIPE_DEVICE Choice pick(int cost) const {
    const Cheapest best = cheapest(candidates_.holds_one() ? cost : kMaxCost);
    return {in_quadrant(candidates_[best.lane].vectors, lane() % 4), best.cost};
  }

  /// The price of the vectors of this lane's candidate, given `predicted(list, refIdx)`.
  template <class Predicted>
  VPIPE_DEVICE int vector_price(Predicted predicted) const {
    const int price = model_.price(motion_bits_q2(own_.vectors, predicted));
    return own_.vectors.depends_on_col_zero() ? kMaxCost : price;
  }

  /// The best choice of this `shape`. A B picture's loop is not unrolled, because its kernel would then wait
  /// for instructions.
  template <int kPartitions>
  VPIPE_DEVICE Choice split(Shape shape) {
    Choice choice{{}, header_price(shape)};
#pragma unroll(kLists == 1 ? kPartitions : 1)
    for (int i = 0; i < kPartitions; ++i) {
      const MotionVector predicted =
          around_.lane_predictors(shape, i).predict(around_.lane_reference(), shape, i);
      int price = vector_price(
          [&](int list, int reference) { return shuffle(predicted, around_.lane_of(list, reference)); });
      if (kLists == 2 && kPartitions == 4)
        price = in_quadrant(own_.vectors, i) == in_quadrant(around_.inferred, i)
                    ? 0
                    : price + model_.price(kSubTypeBits);
      const Choice part = pick(sum_of(own_.quadrants, quadrants_of(shape, i)) + price);
      choice.cost += part.cost;
      const bool inside = (quadrants_of(shape, i) >> lane() % 4 & 1) != 0;
      if (inside) choice.vectors = part.vectors;
      if (i + 1 == kPartitions) break;
      simt::sync_warp();
      if (inside && lane() < 4) around_.own(lane()) = part.vectors;
      simt::sync_warp();
    }
    return choice;
  }

  const Candidates<kLists>& candidates_;
  Neighbourhood<kLists>& around_;
  const CostModel& model_;
  const Effort& effort_;
  int col_zero_;
  Candidate<kLists> own_;  ///< Its quadrants include what `charge` added.
  int successor_cost_ = 0;
};

}  // namespace vpipe::gpu::h264
