#pragma once

// The motion search finds predictions that no neighbour has. It starts from the best known and from the
// look-ahead's, and goes downhill to quarter samples.

#include "gpu/h264/motion/integer_search.cuh"
#include "gpu/h264/motion/vector_prediction.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

template <int kLists>
struct Point {
  Vectors<kLists> vectors;
  int cost;

  VPIPE_DEVICE void keep_better(const Point& other) { *this = select(other.cost < cost, other, *this); }
};

/// Improves one prediction for the whole macroblock, or one for each quadrant, by its squared error. Only if
/// `kMixes` may it use both lists. Every call is warp-wide.
template <int kLists, bool kMixes>
class Descent {
 public:
  using Tried = Vectors<kLists>;

  VPIPE_DEVICE Descent(const Matcher<kLists>& matcher, const Tried& predicted, bool whole)
      : matcher_(matcher), predicted_(predicted), whole_(whole) {}

  /// Takes up to `steps` in `list`, or in the other list if that one is not used. In a step, the two halves
  /// of the warp try both ways along one axis. If `best` has no cost yet, each half brings a start, and the
  /// better one is taken.
  VPIPE_DEVICE Point<kLists> run(Point<kLists> best, int list, int steps) {
    const int half_pel_steps = matcher_.effort.half_pel_steps;
    const int axes = matcher_.effort.diagonal_steps ? 4 : 2;
    int idle = 0;  // The steps of this size since one moved.
#pragma unroll 1
    for (int step = best.cost == INT32_MAX ? -1 : 0; step < steps; ++step) {
      if (step <= 0) fix_other_list(best.vectors, list);
      const int distance = step < 0 ? 0 : (step < half_pel_steps ? 2 : 1) * (2 * half_warp() - 1);
      const int axis = step < half_pel_steps ? step & 1 : (step - half_pel_steps) & (axes - 1);
      const MotionVector to = matcher_.moved(best.vectors.in(moving_), axis, distance);
      const Point<kLists> better =
          better_half({best.vectors.with(moving_, Tried::of([&](int) { return to; })), cost_of(to)});
      idle = any(better.cost < best.cost) || step + 1 == half_pel_steps ? 0 : idle + 1;
      best.keep_better(better);
      if (step >= half_pel_steps && idle == axes) break;
    }
    return best;
  }

 private:
  /// A farther reference's vector is priced as if it were in the nearest, and half as long.
  VPIPE_DEVICE BitsQ2 bits_q2_of(int list, MotionVector vector) const {
    if (vector.reference() == 0) return vector_bits_q2(vector, predicted_.list[list]);
    return vector_bits_q2(MotionVector::of(vector.x() / 2, vector.y() / 2), predicted_.list[list]) +
           kFarReferenceBits;
  }

  /// Predicts, once for all steps, from the list that does not move.
  VPIPE_DEVICE void fix_other_list(const Tried& vectors, int list) {
    mixes_ = kMixes && vectors.both();
    moving_ = mixes_ ? list : vectors.first_list();
    fixed_bits_q2_ = 0;
    if (!mixes_) return;
    const int later_weight = matcher_.predictor.later_weight(vectors);
    fixed_ = matcher_.predictor.luma(matcher_.x, matcher_.y, 1 - list, vectors.in(1 - list));
    fixed_weight_ = list == 0 ? later_weight : 64 - later_weight;
    fixed_bits_q2_ = kBiBits + bits_q2_of(1 - list, vectors.in(1 - list));
  }

  VPIPE_DEVICE int cost_of(MotionVector vector) const {
    Block prediction = matcher_.predictor.luma(matcher_.x, matcher_.y, moving_, vector);
    if (mixes_) matcher_.predictor.mix(prediction, fixed_, fixed_weight_);
    matcher_.predictor.fade(prediction, true);
    int error = simt::group_sum<4>(squared_error_cost(matcher_.source, prediction));
    if (whole_) error = simt::group_sum<16, 4>(error);
    return error + matcher_.model.price(fixed_bits_q2_ + bits_q2_of(moving_, vector));
  }

  static VPIPE_DEVICE Point<kLists> better_half(const Point<kLists>& own) {
    const Point<kLists> other{shuffle(own.vectors, lane() ^ 16), simt::shuffle_xor(own.cost, 16)};
    return select(other.cost < own.cost + half_warp(), other, own);  // The lower half wins a tie.
  }

  const Matcher<kLists>& matcher_;
  const Tried& predicted_;
  bool whole_;
  bool mixes_ = false;
  int moving_ = 0;
  Block fixed_{};
  int fixed_weight_ = 0;
  BitsQ2 fixed_bits_q2_ = 0;
};

/// Adds the best predictions near those that a macroblock has, unless they are good enough already.
template <int kLists>
class MotionSearch {
 public:
  using Tried = Vectors<kLists>;

  VPIPE_DEVICE MotionSearch(const PictureJob& job, const MbPosition& pos, const Matcher<kLists>& matcher,
                            const Neighbourhood<kLists>& around, bool resumes)
      : job_(job), pos_(pos), matcher_(matcher), predicted_(around.predicted[0]), resumes_(resumes) {}

  VPIPE_DEVICE void run(IntegerSearch& integer_search, Candidates<kLists>& candidates) const {
    const Candidate<kLists> own = candidates.own();
    const int price = price_of(own.vectors);
    const Cheapest best = cheapest(sum_of(own.quadrants) + price);
    if (best.cost < matcher_.model.price(job_.effort.search_floor)) return;
    Tried known[2] = {candidates[best.lane].vectors.applied(false), {}};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int index = cheapest(own.quadrants[i] + price).lane;
      if (i == lane_quadrant()) known[1] = candidates[index].vectors.applied(false);
    }
    Tried found[2];
    find_starts(known[0], integer_search, found);
    const bool splits = best.cost >= matcher_.model.price(job_.effort.split_floor);
    Tried results = Tried::none();
#pragma unroll 1
    for (int split = 0; split <= (splits ? 1 : 0); ++split) {
      const Tried result =
          improve(select(split == 0, known[0], known[1]), select(split == 0, found[0], found[1]), split == 0);
      if (half_warp() == split) results = result;
    }
#pragma unroll 1
    for (int turn = 0; turn <= job_.effort.polishes; ++turn) {  // The loop keeps to one copy of the pricing.
      if (turn > 0) results = round_the_best(candidates);
      candidates.make_room(kLists == 2 || turn > 0 ? 8 : 6);
      candidates.add(results, matcher_);
    }
  }

 private:
  VPIPE_DEVICE int price_of(const Tried& vectors) const {
    return matcher_.model.price(
        motion_bits_q2(vectors, [&](int list, int) { return predicted_.list[list]; }));
  }

  /// Gives eight lanes the predictions that are a quarter sample from the best. With two lists, they take no
  /// diagonals.
  VPIPE_DEVICE Tried round_the_best(const Candidates<kLists>& candidates) const {
    const Candidate<kLists> own = candidates.own();
    const Tried best =
        candidates[cheapest(sum_of(own.quadrants) + price_of(own.vectors)).lane].vectors.applied(false);
    const int list = best.both() ? lane() / 4 % 2 : best.first_list();
    const MotionVector moved =
        matcher_.moved(best.in(list), lane() / 2 % (best.both() ? 2 : 4), 2 * (lane() % 2) - 1);
    const Tried tried = best.with(list, Tried::of([&](int) { return moved; }));
    return select(lane() < 8, tried, Tried::none());
  }

  /// Finds a start in each list, for the whole macroblock and for this lane's quadrant.
  VPIPE_DEVICE void find_starts(const Tried& known, IntegerSearch& integer_search, Tried (&found)[2]) const {
#pragma unroll
    for (int list = 0; list < kLists; ++list) {
      Starts starts{known.list[list].uses(0) ? known.list[list] : predicted_.list[list], {}};
      if (resumes_) {
        starts = {predicted_.list[list], predicted_.list[list]};
      } else if (job_.look_ahead_blocks != nullptr) {
        const LookAheadBlock& match = job_.look_ahead_blocks[pos_.index];
        const MotionVector quadrant = match.quadrants[list][lane_quadrant()];
        starts = {matcher_.legal(match.whole[list].x(), match.whole[list].y()),
                  matcher_.legal(quadrant.x(), quadrant.y())};
      }
      if (job_.effort.integer_search && !resumes_) {
        const MotionVector centre = known.list[list].uses(0) ? known.list[list] : starts.whole;
        starts = integer_search.run(matcher_, job_.reference(list, 0), pos_, centre, predicted_.list[list]);
      }
      found[0].list[list] = starts.whole;
      found[1].list[list] = starts.quadrant;
    }
  }

  static VPIPE_DEVICE Point<kLists> either_of(const Tried& lower, const Tried& upper) {
    return {select(half_warp() == 0, lower, upper), INT32_MAX};
  }

  /// Improves a prediction from `list` alone, in each of its references.
  VPIPE_DEVICE Point<kLists> improve_list(const Tried& known, const Tried& found, bool whole, int list,
                                          int steps) const {
    const Tried start = select(known.only(list).inter(), known, found).only(list);
    Point<kLists> from = either_of(start, found.only(list));
    Point<kLists> best{start, INT32_MAX};
#pragma unroll 1
    for (int reference = 1;; ++reference) {
      best.keep_better(Descent<kLists, false>(matcher_, predicted_, whole).run(from, list, steps));
      if (reference == job_.list_sizes[list] || (kLists == 1 && job_.has_long_term)) return best;
      const MotionVector near = found.in(list);
      const int ratio = 16 * job_.distances[list][1] / job_.distances[list][0];
      const MotionVector far = matcher_.legal(near.x() * ratio / 16, near.y() * ratio / 16, 1);
      const Tried further = Tried::of([&](int) { return far; }).only(list);
      from = either_of(further, select(start.in(list).reference() != 0, start, further));
    }
  }

  /// Returns the best prediction that it finds. For a whole macroblock of a B picture, different lanes may
  /// return the best from list 0, from list 1 and from both.
  VPIPE_DEVICE Tried improve(const Tried& known, const Tried& found, bool whole) const {
    const int steps = job_.effort.half_pel_steps + job_.effort.quarter_pel_steps;
    const bool thorough = kLists == 1 || job_.effort.every_mode;
    Point<kLists> best{known, INT32_MAX};
    Tried pair = found;
#pragma unroll 1
    for (int list = 0; list < kLists; ++list) {
      const Point<kLists> single = improve_list(known, found, whole, list, thorough ? steps : 0);
      pair = pair.with(list, single.vectors);
      best.keep_better(single);
    }
    if constexpr (kLists == 2) {
      Point<2> mixed =
          either_of(select(thorough && !known.both(), pair, select(thorough, known, best.vectors)), pair);
#pragma unroll 1
      for (int list = 0; list < 2 && (list == 0 || any(mixed.vectors.both())); ++list)
        mixed = Descent<2, true>(matcher_, predicted_, whole).run(mixed, list, steps);
      best.keep_better(mixed);
      if (whole && thorough && lane() % 4 != 0)
        return select(lane() % 4 == 3, mixed.vectors, pair.only(lane() % 2));
    }
    return best.vectors;
  }

  const PictureJob& job_;
  const MbPosition& pos_;
  const Matcher<kLists>& matcher_;
  const Tried& predicted_;
  bool resumes_;  ///< An earlier search has tried the look-ahead's vectors and those near them.
};

}  // namespace vpipe::gpu::h264
