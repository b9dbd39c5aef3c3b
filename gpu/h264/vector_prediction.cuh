#pragma once

// 8.4.1, for one reference picture and partitions of 8x8 and up.

#include "h264/site.cuh"

namespace vpipe::gpu {

/// In the order of mb_type.
enum class Shape { p16x16, p16x8, p8x16, p8x8 };

constexpr int partition_count(Shape shape) {
  return shape == Shape::p16x16 ? 1 : shape == Shape::p8x8 ? 4 : 2;
}

/// Bit i is set if quadrant i is in the partition.
constexpr int quadrants_of(Shape shape, int partition) {
  return shape == Shape::p16x16  ? 15
         : shape == Shape::p16x8 ? 3 << 2 * partition
         : shape == Shape::p8x16 ? 5 << partition
                                 : 1 << partition;
}

/// The largest partitions that describe `motion`.
constexpr Shape shape_of(const Motion& motion) {
  const auto& q = motion.quadrants;
  const bool rows = q[0] == q[1] && q[2] == q[3];
  const bool columns = q[0] == q[2] && q[1] == q[3];
  return rows ? (columns ? Shape::p16x16 : Shape::p16x8) : (columns ? Shape::p8x16 : Shape::p8x8);
}

/// The neighbours to the left, above, and above right (or, where that is outside, above left).
struct Predictors {
  MotionVector a;
  MotionVector b;
  MotionVector c;

  VPIPE_DEVICE MotionVector median() const {  // 8.4.1.3.1
    const Word p = a.inter() ? a.halves : 0;
    const Word q = b.inter() ? b.halves : 0;
    const Word r = c.inter() ? c.halves : 0;
    const Word middle = simt::max_halves(simt::min_halves(p, q), simt::min_halves(simt::max_halves(p, q), r));
    return {int{a.inter()} + int{b.inter()} + int{c.inter()} == 1 ? p | q | r : middle};
  }

  VPIPE_DEVICE MotionVector skip() const {  // 8.4.1.1
    const bool still = a == MotionVector::outside() || b == MotionVector::outside() || a == MotionVector{} ||
                       b == MotionVector{};
    return still ? MotionVector{} : median();
  }
};

constexpr MotionVector either(MotionVector c, MotionVector d) {
  return c == MotionVector::outside() ? d : c;
}

/// The vectors of the quadrants round a macroblock, in shared memory. Its own are (0, 0) to (1, 1).
struct Neighbourhood {
  MotionVector cells[4][8];

  /// The quadrant that a lane loads.
  static VPIPE_DEVICE int lane_x() { return lane() % 8 - 3; }
  static VPIPE_DEVICE int lane_y() { return lane() / 8 - 1; }

  VPIPE_DEVICE MotionVector at(int x, int y) const { return cells[y + 1][x + 3]; }

  VPIPE_DEVICE MotionVector lane_cell() const { return cells[lane() / 8][lane() % 8]; }

  /// Warp-wide; from any array whose elements have a `motion`.
  template <class Entry>
  VPIPE_DEVICE void load(const Entry* entries, const Geometry& size, const Site& site) {
    const int x = site.x + (lane_x() >> 1);
    const int y = site.y + (lane_y() >> 1);
    const bool inside = x >= 0 && x < size.mb_width && y >= 0 && y < size.mb_height;
    cells[lane() / 8][lane() % 8] =
        inside ? entries[y * size.mb_width + x].motion.quadrants[(lane_x() & 1) + 2 * (lane_y() & 1)]
               : MotionVector::outside();
    simt::sync_warp();
  }

  VPIPE_DEVICE Motion own() const { return {{at(0, 0), at(1, 0), at(0, 1), at(1, 1)}}; }

  VPIPE_DEVICE Predictors whole() const { return {at(-1, 0), at(0, -1), either(at(2, -1), at(-1, -1))}; }

  /// Whether the macroblock's own motion is what P_Skip infers.
  VPIPE_DEVICE bool moves_as_a_skip() const {
    return shape_of(own()) == Shape::p16x16 && at(0, 0) == whole().skip();
  }

  /// 8.4.1.3, given the macroblock's earlier partitions in `motion`.
  VPIPE_DEVICE MotionVector predict(Shape shape, int partition, const Motion& motion) const {
    const auto& q = motion.quadrants;
    Predictors n = whole();
    if (shape == Shape::p16x8) {
      if (partition == 1) n = {at(-1, 1), q[0], at(-1, 0)};
    } else if (shape != Shape::p16x16) {
      n = partition == 0   ? Predictors{n.a, n.b, at(1, -1)}
          : partition == 1 ? Predictors{q[0], at(1, -1), either(at(2, -1), n.b)}
          : partition == 2 ? Predictors{at(-1, 1), q[0], q[1]}
                           : Predictors{q[2], q[1], q[0]};
    }
    const MotionVector directional = shape == Shape::p16x8   ? (partition == 0 ? n.b : n.a)
                                     : shape == Shape::p8x16 ? (partition == 0 ? n.a : n.c)
                                                             : MotionVector::intra();
    return directional.inter() ? directional : n.median();
  }
};

}  // namespace vpipe::gpu
