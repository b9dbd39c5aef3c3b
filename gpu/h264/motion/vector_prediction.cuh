#pragma once

// Motion vector prediction (8.4.1) for partitions of 8x8 and up, and spatial direct prediction.

#include "gpu/h264/common/macroblock_warp.cuh"

namespace vpipe::gpu::h264 {

/// The neighbours' vectors in one list: to the left, above, and above right or, where that is outside, above
/// left.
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

  /// 8.4.1.3
  VPIPE_DEVICE MotionVector predict(int reference, Shape shape, int partition) const {
    const MotionVector directional = shape == Shape::p16x8   ? (partition == 0 ? b : a)
                                     : shape == Shape::p8x16 ? (partition == 0 ? a : c)
                                                             : MotionVector::none();
    return directional.uses(reference) ? directional : median(reference);
  }

  /// 8.4.1.1: whether a P picture's skip has no motion, rather than the median.
  VPIPE_DEVICE bool skip_is_zero() const {
    return a == MotionVector::outside() || b == MotionVector::outside() || a == MotionVector{} ||
           b == MotionVector{};
  }

  VPIPE_DEVICE bool any_uses(int reference) const {
    return a.uses(reference) || b.uses(reference) || c.uses(reference);
  }
};

constexpr MotionVector either(MotionVector c, MotionVector d) {
  return c == MotionVector::outside() ? d : c;
}

/// The predictors of a partition. `at(x, y)` is a quadrant's vector, and the macroblock's own are (0, 0) to
/// (1, 1).
template <class At>
VPIPE_DEVICE Predictors predictors_of(Shape shape, int partition, At at) {
  const int x = first_quadrant(shape, partition) % 2;
  const int y = first_quadrant(shape, partition) / 2;
  const int right = shape == Shape::p16x16 || shape == Shape::p16x8 ? 2 : x + 1;
  const MotionVector d = at(x - 1, y - 1);
  return {at(x - 1, y), at(x, y - 1), y == 1 && right == 2 ? d : either(at(right, y - 1), d)};
}

/// Spatial direct prediction (8.4.1.2.2). `medians` has each list's median for the nearest reference that a
/// neighbour uses, or none. `col_zero` has each quadrant's colZeroFlag.
VPIPE_DEVICE Vectors<2> direct_from(const Vectors<2>& medians, int col_zero) {
  if (!medians.inter()) return {};
  return Vectors<2>::of([&](int list) {
    const MotionVector vector = medians.list[list];
    if (col_zero == 0 || !vector.uses(0) || vector == MotionVector{}) return vector;
    return col_zero == 15 ? MotionVector{} : MotionVector{vector.halves | MotionVector::kUnlessStill};
  });
}

/// What a skip infers from the whole macroblock's `predictors(list)`.
template <int kLists, class Source>
VPIPE_DEVICE Vectors<kLists> infer(Source predictors, int col_zero) {
  const auto medians = Vectors<kLists>::of([&](int list) {
    const Predictors n = predictors(list);
    if (kLists == 1) return n.skip_is_zero() ? MotionVector{} : n.median(0);
    return n.any_uses(0) || n.any_uses(1) ? n.median(n.any_uses(0) ? 0 : 1) : MotionVector::none();
  });
  if constexpr (kLists == 2) return direct_from(medians, col_zero);
  return medians;
}

/// A quadrant round a macroblock; by default, the one of a `Neighbourhood` that this lane loads.
struct Cell {
  int x = lane() % 8 - 3;
  int y = lane() / 8 - 1;

  VPIPE_DEVICE int quadrant() const { return (x & 1) + 2 * (y & 1); }

  /// Whether it is in one of the four macroblocks that this one predicts from.
  VPIPE_DEVICE bool precedes() const { return (y < 0 && x >= -2 && x < 4) || (y < 2 && x >= -2 && x < 0); }

  /// Finds its vector in list 0, in any array whose elements have a `motion`. List 1's is 4 further. Returns
  /// null for a cell that is not available.
  template <class Entry>
  VPIPE_DEVICE const MotionVector* in(const Entry* entries, const Geometry& size,
                                      const MbPosition& pos) const {
    const int column = pos.x + (x >> 1);
    const int row = pos.y + (y >> 1);
    if (column < 0 || column >= size.mb_width || (y < 0 && !pos.has_top) || row >= size.mb_height)
      return nullptr;
    return &simt::global(entries)[row * size.mb_width + column].motion.lists[0][0] + quadrant();
  }
};

/// The vectors of the quadrants round a macroblock, in shared memory.
template <int kLists>
struct Neighbourhood {
  Vectors<kLists> cells[32];
  // `predict_whole` sets these to the whole macroblock's predictions, by refIdx, and to what a skip infers.
  Vectors<kLists> predicted[2];
  Vectors<kLists> inferred;

  VPIPE_DEVICE const Vectors<kLists>& at(int x, int y) const { return cells[8 * (y + 1) + x + 3]; }
  VPIPE_DEVICE MotionVector at(int list, int x, int y) const { return at(x, y).list[list]; }
  VPIPE_DEVICE const Vectors<kLists>& own(int quadrant) const { return at(quadrant % 2, quadrant / 2); }
  VPIPE_DEVICE Vectors<kLists>& own(int quadrant) { return cells[8 * (quadrant / 2 + 1) + quadrant % 2 + 3]; }
  VPIPE_DEVICE const Vectors<kLists>& lane_cell() const { return cells[lane()]; }

  /// Warp-wide.
  template <class Entry>
  VPIPE_DEVICE void load(const Entry* entries, const Geometry& size, const MbPosition& pos) {
    const MotionVector* first = Cell{}.in(entries, size, pos);
    set(Vectors<kLists>::of(
        [&](int list) { return first != nullptr ? first[4 * list] : MotionVector::outside(); }));
  }

  /// Warp-wide. Each lane brings the vectors of its `Cell`.
  VPIPE_DEVICE void set(const Vectors<kLists>& own) {
    cells[lane()] = own;
    simt::sync_warp();
  }

  VPIPE_DEVICE Motion own() const {
    Motion motion;
#pragma unroll
    for (int i = 0; i < 4; ++i) motion.set(i, own(i));
    return motion;
  }

  /// The lanes share out a partition's predictions: this one has one list and one refIdx.
  static VPIPE_DEVICE int lane_reference() {
    return lane() / kLists % 2;
  }
  static constexpr int lane_of(int list, int reference) {
    return list + kLists * reference;
  }

  VPIPE_DEVICE Predictors lane_predictors(Shape shape, int partition) const {
    return predictors_of(shape, partition, [&](int x, int y) { return at(lane() % kLists, x, y); });
  }

  /// Warp-wide, after `load`.
  VPIPE_DEVICE void predict_whole(int col_zero) {
    const Predictors n = lane_predictors(Shape::p16x16, 0);
    const MotionVector median = n.median(lane_reference());
    if (lane() < 2 * kLists) predicted[lane_reference()].list[lane() % kLists] = median;
    if constexpr (kLists == 1) {
      if (lane() == 0) inferred = {{n.skip_is_zero() ? MotionVector{} : median}};
    } else {
      const MotionVector own = n.any_uses(lane_reference()) ? median : MotionVector::none();
      const MotionVector farther = shuffle(own, lane() | lane_of(0, 1));
      const MotionVector nearest = own.used() ? own : farther;
      const MotionVector later = shuffle(nearest, lane_of(1, 0));
      if (lane() == 0) inferred = direct_from({{nearest, later}}, col_zero);
    }
    simt::sync_warp();
  }

  /// Warp-wide, after `predict_whole`: whether the macroblock moves as a skip would.
  VPIPE_DEVICE bool moves_as_inferred(int col_zero) const {
    const int quadrant = lane() % 4;
    return !any(own(quadrant) != inferred.applied((col_zero >> quadrant & 1) != 0));
  }
};

}  // namespace vpipe::gpu::h264
