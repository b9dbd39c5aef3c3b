#pragma once

// Finding predictions that no neighbour has: from the best known and the look-ahead's, downhill to quarter
// samples.

#include "h264/integer_search.cuh"
#include "h264/vector_prediction.cuh"

namespace vpipe::gpu {

template <int kLists>
struct Point {
  Vectors<kLists> vectors;
  int cost;

  VPIPE_DEVICE void keep_better(const Point& other) { *this = select(other.cost < cost, other, *this); }
};

/// Improves one prediction for the whole macroblock, or one for each quadrant. Every call is warp-wide.
template <int kLists>
class Descent {
 public:
  using Tried = Vectors<kLists>;

  VPIPE_DEVICE Descent(const Matcher<kLists>& matcher, const Tried& predicted, bool whole, int half_pel_steps)
      : matcher_(matcher), predicted_(predicted), whole_(whole), half_pel_steps_(half_pel_steps) {}

  /// The better of `lower` and `upper`, and then up to `steps` from there in `list`, or if that is not used
  /// in the other. Each step tries both directions along one axis.
  VPIPE_DEVICE Point<kLists> run(const Tried& lower, const Tried& upper, int list, int steps) const {
    Point<kLists> best{select(half_warp() == 0, lower, upper), INT32_MAX};
    bool moved = true;
#pragma unroll 1
    for (int step = -1; step < steps; ++step) {
      const int distance = step < 0 ? 0 : (step < half_pel_steps_ ? 2 : 1) * (2 * half_warp() - 1);
      const Point<kLists> better = better_half(
          shifted(best.vectors, list, step % 2 == 0 ? distance : 0, step % 2 == 0 ? 0 : distance));
      const bool moves = better.cost < best.cost;
      best.keep_better(better);
      if (step > half_pel_steps_ && !any(moves || moved)) break;
      moved = moves;
    }
    return best;
  }

 private:
  VPIPE_DEVICE Tried shifted(const Tried& from, int list, int dx, int dy) const {
    const int moving = from.both() ? list : from.list[0].used() ? 0 : 1;
    return Tried::of([&](int i) {
      const MotionVector v = from.list[i];
      return kLists == 1 || i == moving ? matcher_.legal(v.x() + dx, v.y() + dy, v.reference()) : v;
    });
  }

  VPIPE_DEVICE Point<kLists> better_half(const Tried& vectors) const {
    Point<kLists> own{vectors, matcher_.score(vectors).cost};
    if (whole_) own.cost = simt::group_sum<16, 4>(own.cost);
    // A farther reference's vector is priced as if it were in the nearest, and half as long.
    const Tried near = Tried::of([&](int i) {
      const MotionVector v = vectors.list[i];
      return v.reference() == 0 ? v : MotionVector::of(v.x() / 2, v.y() / 2, 1);
    });
    own.cost +=
        matcher_.model.price(motion_quarters(near, [&](int list, int) { return predicted_.list[list]; }));
    const Point<kLists> other{shuffle(own.vectors, lane() ^ 16), simt::shuffle_xor(own.cost, 16)};
    return select(other.cost < own.cost + half_warp(), other, own);  // The lower half wins a tie.
  }

  const Matcher<kLists>& matcher_;
  Tried predicted_;
  bool whole_;
  int half_pel_steps_;
};

/// Adds the best predictions near those that a macroblock has, unless they are good enough already.
template <int kLists>
class Explorer {
 public:
  using Tried = Vectors<kLists>;

  VPIPE_DEVICE Explorer(const PictureJob& job, const Site& site, const Matcher<kLists>& matcher,
                        const Neighbourhood<kLists>& around)
      : job_(job),
        site_(site),
        matcher_(matcher),
        predicted_(Tried::of([&](int list) { return around.whole(list).median(0); })) {}

  VPIPE_DEVICE void run(IntegerSearch& integer_search, Candidates<kLists>& candidates) const {
    const Candidate<kLists> own = candidates.own();
    const int price = matcher_.model.price(
        motion_quarters(own.vectors, [&](int list, int) { return predicted_.list[list]; }));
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
    candidates.make_room(kLists == 2 ? 8 : 6);
    candidates.add(results, matcher_);
  }

 private:
  /// A vector in each list for the whole macroblock, and for this lane's quadrant.
  VPIPE_DEVICE void find_starts(const Tried& known, IntegerSearch& integer_search, Tried (&found)[2]) const {
#pragma unroll
    for (int list = 0; list < kLists; ++list) {
      Starts starts{known.list[list].uses(0) ? known.list[list] : predicted_.list[list], {}};
      if (job_.leads != nullptr) {
        const Lead& lead = job_.leads[site_.index];
        const MotionVector quadrant = lead.quadrants[list][lane_quadrant()];
        starts = {matcher_.legal(lead.whole[list].x(), lead.whole[list].y()),
                  matcher_.legal(quadrant.x(), quadrant.y())};
      }
      if (job_.effort.integer_search) {
        const MotionVector centre = known.list[list].uses(0) ? known.list[list] : starts.whole;
        starts = integer_search.run(matcher_, job_.reference(list, 0), site_, centre, predicted_.list[list]);
      }
      found[0].list[list] = starts.whole;
      found[1].list[list] = starts.quadrant;
    }
  }

  /// In `list` alone, from either of its references.
  VPIPE_DEVICE Point<kLists> improve_list(const Descent<kLists>& descent, const Tried& known,
                                          const Tried& found, int list, int steps) const {
    const Tried start = select(known.only(list).inter(), known, found).only(list);
    Point<kLists> best = descent.run(start, found.only(list), list, steps);
    if (job_.list_sizes[list] < 2) return best;
    const Tried further = Tried::of([&](int i) {
      const MotionVector v = found.list[i];
      const int ratio = 16 * job_.distances[list][1] / job_.distances[list][0];
      return i == list ? matcher_.legal(v.x() * ratio / 16, v.y() * ratio / 16, 1) : MotionVector::none();
    });
    const bool knows_one = (start.list[0].reference() | start.list[kLists - 1].reference()) != 0;
    best.keep_better(descent.run(further, select(knows_one, start, further), list, steps));
    return best;
  }

  /// For the whole macroblock, different lanes return the best of different kinds.
  VPIPE_DEVICE Tried improve(const Tried& known, const Tried& found, bool whole) const {
    const Descent<kLists> descent(matcher_, predicted_, whole, job_.effort.half_pel_steps);
    const int steps = job_.effort.half_pel_steps + kMostQuarterPelSteps;
    const bool thorough = kLists == 1 || job_.effort.every_mode;
    Point<kLists> best{known, INT32_MAX};
    Tried pair = found;
#pragma unroll 1
    for (int list = 0; list < kLists; ++list) {
      const Point<kLists> single = improve_list(descent, known, found, list, thorough ? steps : 0);
      pair = Tried::of([&](int i) { return i == list ? single.vectors.list[i] : pair.list[i]; });
      best.keep_better(single);
    }
    if constexpr (kLists == 2) {
      Point<2> mixed{select(thorough && !known.both(), pair, select(thorough, known, best.vectors)), 0};
#pragma unroll 1
      for (int list = 0; list < 2 && (list == 0 || any(mixed.vectors.both())); ++list)
        mixed = descent.run(mixed.vectors, select(list == 0, pair, mixed.vectors), list, steps);
      best.keep_better(mixed);
      if (whole && thorough && lane() % 4 != 0)
        return select(lane() % 4 == 3, mixed.vectors, pair.only(lane() % 2));
    }
    return best.vectors;
  }

  const PictureJob& job_;
  const Site& site_;
  const Matcher<kLists>& matcher_;
  Tried predicted_;
};

}  // namespace vpipe::gpu
