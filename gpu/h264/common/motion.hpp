#pragma once

#include <cstdint>

#include "src/lookahead/motion_vector.hpp"

namespace vpipe::gpu::h264 {

/// One block's prediction: `kLists` is 1 in a P picture and 2 in a B picture. An intra block uses no list.
template <int kLists>
struct alignas(4 * kLists) Vectors {
  MotionVector list[kLists];

  template <class Make>
  static constexpr Vectors of(Make make) {
    Vectors vectors{};
    for (int i = 0; i < kLists; ++i) vectors.list[i] = make(i);
    return vectors;
  }
  static constexpr Vectors none() {
    return of([](int) { return MotionVector::none(); });
  }

  [[nodiscard]] constexpr bool inter() const { return list[0].used() || list[kLists - 1].used(); }
  [[nodiscard]] constexpr bool both() const {
    return kLists == 2 && list[0].used() && list[kLists - 1].used();
  }
  [[nodiscard]] constexpr int first_list() const { return kLists == 1 || list[0].used() ? 0 : 1; }
  /// Returns `list[index]`, without the indexing that would put the array in local memory.
  [[nodiscard]] constexpr MotionVector in(int index) const {
    return {list[0].halves ^ ((list[0].halves ^ list[kLists - 1].halves) & (0U - index))};
  }
  /// Returns a copy with list `index` taken from `other`. Comparing `index` with the loop's counter would put
  /// both in local memory.
  [[nodiscard]] constexpr Vectors with(int index, const Vectors& other) const {
    return of([&](int i) {
      const std::uint32_t taken = 0U - ((i ^ index ^ 1) & 1);
      return MotionVector{(other.list[i].halves & taken) | (list[i].halves & ~taken)};
    });
  }
  /// Returns a copy that uses only list `index`.
  [[nodiscard]] constexpr Vectors only(int index) const { return none().with(index, *this); }

  /// Whether this is a direct prediction that has no motion in the quadrants whose colZeroFlag is set.
  [[nodiscard]] constexpr bool depends_on_col_zero() const {
    return kLists == 2 && ((list[0].halves | list[kLists - 1].halves) & MotionVector::kUnlessStill) != 0;
  }
  /// Resolves such a prediction for one quadrant, whose colZeroFlag is `col_zero`.
  [[nodiscard]] constexpr Vectors applied(bool col_zero) const {
    if (kLists == 1) return *this;
    return of([&](int i) {
      const bool zero = col_zero && (list[i].halves & MotionVector::kUnlessStill) != 0;
      return MotionVector{zero ? 0 : list[i].halves & ~MotionVector::kUnlessStill};
    });
  }

  constexpr bool operator==(const Vectors& other) const {
    return list[0] == other.list[0] && list[kLists - 1] == other.list[kLists - 1];
  }
  constexpr bool operator!=(const Vectors& other) const { return !(*this == other); }
};

/// In each list, a vector for each 8x8 quadrant, in raster order. The partitions follow from which are equal.
struct alignas(16) Motion {
  MotionVector lists[2][4];

  template <int kLists>
  static constexpr Motion all(const Vectors<kLists>& vectors) {
    Motion motion{};
    for (int quadrant = 0; quadrant < 4; ++quadrant) motion.set(quadrant, vectors);
    return motion;
  }
  static constexpr Motion intra() { return all(Vectors<2>::none()); }

  template <int kLists>
  [[nodiscard]] constexpr Vectors<kLists> at(int quadrant) const {
    return Vectors<kLists>::of([&](int list) { return lists[list][quadrant]; });
  }

  template <int kLists>
  constexpr void set(int quadrant, const Vectors<kLists>& vectors) {
    lists[0][quadrant] = vectors.list[0];
    lists[1][quadrant] = kLists == 2 ? vectors.list[kLists - 1] : MotionVector::none();
  }
};

/// The partitions of a macroblock, in the order of a P picture's mb_type.
enum class Shape : std::uint8_t { p16x16, p16x8, p8x16, p8x8 };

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

constexpr int first_quadrant(Shape shape, int partition) {
  return shape == Shape::p16x8 ? 2 * partition : partition;
}

/// The largest partitions that describe `motion`.
template <int kLists>
constexpr Shape shape_of(const Motion& motion) {
  const auto same = [&](int a, int b) { return motion.at<kLists>(a) == motion.at<kLists>(b); };
  const bool rows = same(0, 1) && same(2, 3);
  const bool columns = same(0, 2) && same(1, 3);
  return rows ? (columns ? Shape::p16x16 : Shape::p16x8) : (columns ? Shape::p8x16 : Shape::p8x8);
}

}  // namespace vpipe::gpu::h264
