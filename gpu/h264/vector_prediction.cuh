#pragma once

// 8.4.1, for partitions of 8x8 and up, and spatial direct prediction.

#include "h264/site.cuh"

namespace vpipe::gpu {

/// In one list: the neighbours to the left, above, and above right (or, where that is outside, above left).
struct Predictors {
  MotionVector a;
  MotionVector b;
  MotionVector c;

  VPIPE_DEVICE MotionVector median(int reference) const {  // 8.4.1.3.1
    const Word p = a.used() ? a.halves : 0;
    const Word q = b.used() ? b.halves : 0;
    const Word r = c.used() ? c.halves : 0;
    const bool from_a = a.uses(reference);
    const bool from_b = b.uses(reference);
    const bool from_c = c.uses(reference);
    // The flags are under x, so they only break ties.
    Word result = simt::max_halves(simt::min_halves(p, q), simt::min_halves(simt::max_halves(p, q), r));
    if (int{from_a} + int{from_b} + int{from_c} == 1) result = from_a ? p : from_b ? q : r;
    if (b == MotionVector::outside()) result = p;  // Then so is c.
    return {(result & ~MotionVector::kFlags) | reference};
  }

  VPIPE_DEVICE MotionVector skip() const {  // 8.4.1.1
    const bool still = a == MotionVector::outside() || b == MotionVector::outside() || a == MotionVector{} ||
                       b == MotionVector{};
    return still ? MotionVector{} : median(0);
  }

  VPIPE_DEVICE MotionVector direct() const {  // 8.4.1.2.2
    if (!a.used() && !b.used() && !c.used()) return MotionVector::none();
    return median(a.uses(0) || b.uses(0) || c.uses(0) ? 0 : 1);
  }
};

/// What a skip infers from `predictors(list)`. `still` has a bit for each quadrant that is.
template <int kLists, class Source>
VPIPE_DEVICE Vectors<kLists> infer(Source predictors, int still) {
  if constexpr (kLists == 1) {
    return {{predictors(0).skip()}};
  } else {
    const auto direct = Vectors<2>::of([&](int list) { return predictors(list).direct(); });
    if (!direct.inter()) return {};
    return Vectors<2>::of([&](int list) {
      const MotionVector vector = direct.list[list];
      if (still == 0 || !vector.uses(0) || vector == MotionVector{}) return vector;
      return still == 15 ? MotionVector{} : MotionVector{vector.halves | MotionVector::kUnlessStill};
    });
  }
}

constexpr MotionVector either(MotionVector c, MotionVector d) {
  return c == MotionVector::outside() ? d : c;
}

/// The quadrant of a `Neighbourhood` that a lane loads. The macroblock's own are (0, 0) to (1, 1).
struct LaneCell {
  int x = lane() % 8 - 3;
  int y = lane() / 8 - 1;

  VPIPE_DEVICE int quadrant() const { return (x & 1) + 2 * (y & 1); }

  /// Whether it is in one of the four macroblocks that this one predicts from.
  VPIPE_DEVICE bool precedes() const { return (y < 0 && x >= -2 && x < 4) || (y < 2 && x >= -2 && x < 0); }

  /// Its vector in list 0, from any array whose elements have a `motion`; list 1's is 4 further. Null
  /// outside.
  template <class Entry>
  VPIPE_DEVICE const MotionVector* in(const Entry* entries, const Geometry& size, const Site& site) const {
    const int column = site.x + (x >> 1);
    const int row = site.y + (y >> 1);
    if (column < 0 || column >= size.mb_width || (y < 0 && !site.has_top) || row >= size.mb_height)
      return nullptr;
    return &entries[row * size.mb_width + column].motion.lists[0][0] + quadrant();
  }
};

/// The vectors of the quadrants round a macroblock, in shared memory.
template <int kLists>
struct Neighbourhood {
  Vectors<kLists> cells[32];

  VPIPE_DEVICE const Vectors<kLists>& at(int x, int y) const { return cells[8 * (y + 1) + x + 3]; }
  VPIPE_DEVICE MotionVector at(int list, int x, int y) const { return at(x, y).list[list]; }
  VPIPE_DEVICE const Vectors<kLists>& own(int quadrant) const { return at(quadrant % 2, quadrant / 2); }
  VPIPE_DEVICE const Vectors<kLists>& lane_cell() const { return cells[lane()]; }

  /// Warp-wide.
  template <class Entry>
  VPIPE_DEVICE void load(const Entry* entries, const Geometry& size, const Site& site) {
    load(LaneCell{}.in(entries, size, site));
  }

  /// Warp-wide, from what `LaneCell::in` gives.
  VPIPE_DEVICE void load(const MotionVector* first) {
    cells[lane()] = Vectors<kLists>::of(
        [&](int list) { return first != nullptr ? first[4 * list] : MotionVector::outside(); });
    simt::sync_warp();
  }

  VPIPE_DEVICE Motion own() const {
    Motion motion;
#pragma unroll
    for (int i = 0; i < 4; ++i) motion.set(i, own(i));
    return motion;
  }

  VPIPE_DEVICE Predictors whole(int list) const {
    return {at(list, -1, 0), at(list, 0, -1), either(at(list, 2, -1), at(list, -1, -1))};
  }

  VPIPE_DEVICE Vectors<kLists> inferred(int still) const {
    return infer<kLists>([&](int list) { return whole(list); }, still);
  }

  /// Warp-wide. Bit i is set if the macroblock's own quadrant i moves as a skip would.
  VPIPE_DEVICE int inferred_quadrants(int still) const {
    const int quadrant = lane() % 4;
    return simt::ballot(own(quadrant) == inferred(still).applied((still >> quadrant & 1) != 0)) & 15;
  }

  /// 8.4.1.3, given the macroblock's earlier partitions in `motion`.
  VPIPE_DEVICE MotionVector predict(int list, int reference, Shape shape, int partition,
                                    const Motion& motion) const {
    const auto q = [&](int i) { return list == 0 ? motion.lists[0][i] : motion.lists[1][i]; };
    Predictors n = whole(list);
    if (shape == Shape::p16x8) {
      if (partition == 1) n = {at(list, -1, 1), q(0), at(list, -1, 0)};
    } else if (shape != Shape::p16x16) {
      n = partition == 0   ? Predictors{n.a, n.b, at(list, 1, -1)}
          : partition == 1 ? Predictors{q(0), at(list, 1, -1), either(at(list, 2, -1), n.b)}
          : partition == 2 ? Predictors{at(list, -1, 1), q(0), q(1)}
                           : Predictors{q(2), q(1), q(0)};
    }
    const MotionVector directional = shape == Shape::p16x8   ? (partition == 0 ? n.b : n.a)
                                     : shape == Shape::p8x16 ? (partition == 0 ? n.a : n.c)
                                                             : MotionVector::none();
    return directional.uses(reference) ? directional : n.median(reference);
  }
};

}  // namespace vpipe::gpu
