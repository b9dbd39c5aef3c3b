#pragma once
// How a picture is divided. A coding tree unit (CTU) is 64x64, and has four quadrants, which are its
// quantisation groups. A quadrant has sixteen cells of 8x8, and each cell has four blocks of 4x4. All of them
// go in Z order. Positions are in luma samples.

#include <cstdint>

#include "src/base/integers.hpp"
#include "src/hevc/effort.hpp"
#include "src/image/geometry.hpp"

namespace vpipe::gpu::hevc {

using vpipe::hevc::kInterTransformDepth;
using vpipe::hevc::kLog2Ctu;
using vpipe::hevc::kLog2MaxTu;
using vpipe::hevc::kLog2MinCu;
using vpipe::hevc::kLog2MinTu;
using vpipe::hevc::kMergeCandidates;

inline constexpr int kLog2Quadrant = vpipe::hevc::kLog2QuantisationGroup;
inline constexpr int kQuadrantCells = 16;

/// A quadrant's 4x4 blocks are numbered 0 to 63 for luma, 64 to 79 for Cb and 80 to 95 for Cr.
inline constexpr int kQuadrantLumaBlocks = 64;
inline constexpr int kQuadrantBlocks = 96;

/// The column of place `z` in Z order, which is under 256.
constexpr int z_column(int z) {
  return (z & 1) | (z >> 1 & 2) | (z >> 2 & 4) | (z >> 3 & 8);
}

constexpr int z_row(int z) {
  return z_column(z >> 1);
}

/// The place in Z order of a column and a row, modulo 16.
constexpr int z_order(int column, int row) {
  const int nibbles = (column & 15) | (row & 15) << 8;
  const int pairs = (nibbles | nibbles << 2) & 0x3333;
  const int bits = (pairs | pairs << 1) & 0x5555;
  return (bits | bits >> 7) & 0xff;
}

/// How many squares of the side 2^`log2_part` make one of the side 2^`log2_size`.
constexpr int parts_in(int log2_size, int log2_part) {
  return 1 << 2 * (log2_size - log2_part);
}

/// `count` bits from bit `first` on.
constexpr std::uint64_t bit_run(int first, int count) {
  return ~std::uint64_t{0} >> (64 - count) << first;
}

struct Point {
  int x;
  int y;

  /// The corner of the square of the side 2^`log2_size` that holds it.
  [[nodiscard]] constexpr Point corner(int log2_size) const {
    return {x & -(1 << log2_size), y & -(1 << log2_size)};
  }
  [[nodiscard]] constexpr bool is_corner(int log2_size) const {
    return ((x | y) & ((1 << log2_size) - 1)) == 0;
  }

  /// The corner of part `z` of a square that starts here.
  [[nodiscard]] constexpr Point part(int z, int log2_part) const {
    return {x + (z_column(z) << log2_part), y + (z_row(z) << log2_part)};
  }

  // Its luma block and its cell in its quadrant, and its quadrant in its CTU.
  [[nodiscard]] constexpr int block() const { return z_order(x >> 2 & 7, y >> 2 & 7); }
  [[nodiscard]] constexpr int cell() const { return block() >> 2; }
  [[nodiscard]] constexpr int quadrant() const { return (x >> 5 & 1) | (y >> 4 & 2); }

  /// 6.4.1: whether it is coded before `other`.
  [[nodiscard]] constexpr bool precedes(Point other) const {
    if (y >> kLog2Ctu != other.y >> kLog2Ctu) return y < other.y;
    if (x >> kLog2Ctu != other.x >> kLog2Ctu) return x < other.x;
    return z_order(x >> 2, y >> 2) < z_order(other.x >> 2, other.y >> 2);
  }
};

/// The CTUs of a picture, whose coded size is whole macroblocks. Those at the right and the bottom may be cut
/// short, but their quadrants are numbered as if they were whole.
struct CtuGrid {
  int width = 0;
  int height = 0;
  int columns = 0;
  int rows = 0;

  constexpr CtuGrid() = default;
  explicit constexpr CtuGrid(const Geometry& size)
      : width(size.coded_width()),
        height(size.coded_height()),
        columns(divide_up(width, 1 << kLog2Ctu)),
        rows(divide_up(height, 1 << kLog2Ctu)) {}

  [[nodiscard]] constexpr int ctus() const { return columns * rows; }
  [[nodiscard]] constexpr int quadrants() const { return 4 * ctus(); }
  [[nodiscard]] constexpr int cells() const { return (width >> 3) * (height >> 3); }

  [[nodiscard]] constexpr bool contains(Point at) const {
    return static_cast<unsigned>(at.x) < static_cast<unsigned>(width) &&
           static_cast<unsigned>(at.y) < static_cast<unsigned>(height);
  }

  /// Whether it has the whole square of that size round `at`.
  [[nodiscard]] constexpr bool holds(Point at, int log2_size) const {
    return contains({at.x | ((1 << log2_size) - 1), at.y | ((1 << log2_size) - 1)});
  }

  /// `at`, or the like place in the nearest macroblock of the picture.
  [[nodiscard]] constexpr Point nearest(Point at) const {
    return {clamp(at.x & -16, 0, width - 16) | (at.x & 15), clamp(at.y & -16, 0, height - 16) | (at.y & 15)};
  }

  [[nodiscard]] constexpr Point ctu_corner(int ctu) const {
    return {ctu % columns << kLog2Ctu, ctu / columns << kLog2Ctu};
  }
  [[nodiscard]] constexpr Point quadrant_corner(int quadrant) const {
    return ctu_corner(quadrant / 4).part(quadrant % 4, kLog2Quadrant);
  }

  // Cells and macroblocks are numbered in raster order.
  [[nodiscard]] constexpr int ctu_at(Point at) const {
    return (at.y >> kLog2Ctu) * columns + (at.x >> kLog2Ctu);
  }
  [[nodiscard]] constexpr int quadrant_at(Point at) const { return 4 * ctu_at(at) + at.quadrant(); }
  [[nodiscard]] constexpr int macroblock_at(Point at) const {
    return (at.y >> 4) * (width >> 4) + (at.x >> 4);
  }
  [[nodiscard]] constexpr int cell_at(Point at) const { return (at.y >> 3) * (width >> 3) + (at.x >> 3); }
};

}  // namespace vpipe::gpu::hevc
