#pragma once
// The orders in which coefficients are sent (6.5.3 to 6.5.5), and the contexts of their bins (9.3.4.2). The
// quantiser prices the same bins that the binariser writes.

#include "gpu/hevc/common/blocks.hpp"
#include "gpu/hevc/common/contexts.hpp"
#include "gpu/warp/bits.cuh"

namespace vpipe::gpu::hevc {

enum class Scan : std::uint8_t { diagonal, horizontal, vertical };

/// 7.4.9.11: scanIdx of an intra block.
constexpr Scan intra_scan(int mode, int log2_size, bool chroma) {
  if (log2_size > (chroma ? 2 : 3)) return Scan::diagonal;
  return mode >= 6 && mode <= 14    ? Scan::vertical
         : mode >= 22 && mode <= 30 ? Scan::horizontal
                                    : Scan::diagonal;
}

/// The diagonal scans of squares with sides of 1, 2, 4 and 8. A place is a column plus 8 times a row.
struct DiagonalScans {
  std::uint8_t places[4][64];
  std::uint8_t indices[4][64];
};

constexpr DiagonalScans all_diagonal_scans() {
  DiagonalScans scans{};
  for (int log2_side = 0; log2_side < 4; ++log2_side) {
    const int side = 1 << log2_side;
    for (int index = 0, diagonal = 0; diagonal < 2 * side; ++diagonal) {
      for (int x = maximum(diagonal - side + 1, 0); x <= minimum(diagonal, side - 1); ++x, ++index) {
        scans.places[log2_side][index] = x + 8 * (diagonal - x);
        scans.indices[log2_side][x + 8 * (diagonal - x)] = index;
      }
    }
  }
  return scans;
}

VPIPE_TABLE DiagonalScans kDiagonalScans = all_diagonal_scans();

constexpr int nibble(std::uint64_t nibbles, int index) {
  return static_cast<int>(nibbles >> 4 * (index & 15)) & 15;
}

/// One group of 4x4 coefficients in its transform block.
class GroupScan {
 public:
  /// `index` is the group's place in the block's scan.
  VPIPE_DEVICE GroupScan(int log2_size, bool chroma, Scan scan, int index)
      : log2_size_(log2_size),
        chroma_(chroma),
        scan_(scan),
        index_(index),
        rasters_(scan == Scan::diagonal     ? 0xfbe7ad369c258140
                 : scan == Scan::horizontal ? 0xfedcba9876543210
                                            : 0xfb73ea62d951c840) {
    const int place =
        scan == Scan::horizontal ? index % 2 + index / 2 * 8 : kDiagonalScans.places[log2_size - 2][index];
    corner_ = {4 * (place % 8), 4 * (place / 8)};
  }

  /// The place within the group of its coefficient `n`, in raster order.
  VPIPE_DEVICE int raster(int n) const { return nibble(rasters_, n); }
  VPIPE_DEVICE Point corner() const { return corner_; }
  VPIPE_DEVICE Point position(int n) const { return {corner_.x + raster(n) % 4, corner_.y + raster(n) / 4}; }

  /// Must precede the contexts below. `coded` has a bit for each group of the block that has levels.
  VPIPE_DEVICE void meet_neighbours(std::uint64_t coded) {
    const bool right = has_group(coded, corner_.x / 4 + 1, corner_.y / 4);
    const bool below = has_group(coded, corner_.x / 4, corner_.y / 4 + 1);
    has_neighbour_ = right || below;
    increments_ = log2_size_ == 2  ? 0x8877886654325410
                  : right && below ? 0x2222222222222222
                  : right          ? 0x0000000011112222
                  : below          ? 0x0012001200120012
                                   : 0x0000000100110112;
    const int luma = (index_ > 0 ? 3 : 0) + (log2_size_ > 3 ? 21 : scan_ == Scan::diagonal ? 9 : 15);
    first_significant_ = log2_size_ == 2 ? 0 : chroma_ ? (log2_size_ == 3 ? 9 : 12) : luma;
  }

  VPIPE_DEVICE int coded_context() const {
    return kCodedSubBlock + (chroma_ ? 2 : 0) + (has_neighbour_ ? 1 : 0);
  }

  VPIPE_DEVICE int significant_context(int n) const {
    const int own = n == 0 && index_ == 0 ? 0 : first_significant_ + nibble(increments_, raster(n));
    return kSignificant + (chroma_ ? 27 : 0) + own;
  }

  /// ctxSet, with chroma's after luma's. `follows_greater1` is about the last group that had levels.
  VPIPE_DEVICE int context_set(bool follows_greater1) const {
    return (chroma_ ? 4 : index_ > 0 ? 2 : 0) + (follows_greater1 ? 1 : 0);
  }

  /// The position that is sent for a last coefficient `n`.
  VPIPE_DEVICE Point last_position(int n) const {
    const Point at = position(n);
    return scan_ == Scan::vertical ? Point{at.y, at.x} : at;
  }

 private:
  VPIPE_DEVICE bool has_group(std::uint64_t coded, int column, int row) const {
    if (maximum(column, row) >= 1 << (log2_size_ - 2)) return false;
    const int index = scan_ == Scan::horizontal ? column + 2 * row
                                                : kDiagonalScans.indices[log2_size_ - 2][column + 8 * row];
    return (coded >> index & 1) != 0;
  }

  int log2_size_;
  bool chroma_;
  Scan scan_;
  int index_;
  std::uint64_t rasters_;
  Point corner_{};
  bool has_neighbour_ = false;
  std::uint64_t increments_ = 0;  ///< sigCtx, by the place in raster order.
  int first_significant_ = 0;
};

/// One coordinate of a block's last coefficient, as a prefix and a suffix (7.4.9.11).
struct LastCoordinate {
  int prefix;
  int suffix_bits;

  explicit VPIPE_DEVICE LastCoordinate(int value)
      : prefix(value < 4 ? value : 2 * highest_bit(value) + (value >> (highest_bit(value) - 1) & 1)),
        suffix_bits(maximum(prefix / 2 - 1, 0)) {}

  /// Calls `put(context, value)` for each bin of the prefix. `first` is `kLastX` or `kLastY`.
  template <class Put>
  VPIPE_DEVICE void for_each_bin(int first, int log2_size, bool chroma, Put put) const {
    const int offset = chroma ? 15 : 3 * (log2_size - 2) + ((log2_size - 1) >> 2);
    const int shift = chroma ? log2_size - 2 : (log2_size + 1) >> 2;
#pragma unroll 1
    for (int i = 0; i < minimum(prefix + 1, 2 * log2_size - 1); ++i)
      put(first + offset + (i >> shift), i < prefix);
  }
};

/// What a group's levels so far mean for the bins of the next one (9.3.3.11, 9.3.4.2.6).
struct LevelState {
  int count = 0;
  int greater1_context = 1;  ///< It is 0 once a flag has been set.
  int rice = 0;

  [[nodiscard]] constexpr bool sends_greater1() const { return count < 8; }
  [[nodiscard]] constexpr bool sends_greater2() const { return sends_greater1() && greater1_context != 0; }

  /// The least magnitude that has a coeff_abs_level_remaining.
  [[nodiscard]] constexpr int base_level() const { return sends_greater2() ? 3 : sends_greater1() ? 2 : 1; }

  constexpr void take(int magnitude) {
    if (magnitude > 3 << rice) rice = minimum(rice + 1, 4);
    if (sends_greater2()) greater1_context = magnitude > 1 ? 0 : minimum(greater1_context + 1, 3);
    ++count;
  }
};

/// 9.3.3.11: the bins of coeff_abs_level_remaining.
VPIPE_DEVICE Code remaining_code(int value, int rice) {
  const int quotient = value >> rice;
  const int doublings = quotient < 4 ? 0 : highest_bit(quotient - 2);
  const int ones = quotient < 4 ? quotient : 3 + doublings;
  const int suffix_bits = rice + doublings;
  const int suffix = (quotient < 4 ? value : value - (2 << rice)) & ((1 << suffix_bits) - 1);
  return {((2U << ones) - 2) << suffix_bits | suffix, ones + 1 + suffix_bits};
}

/// Whether the sign of a group's first level is left to the parity of their sum.
constexpr bool hides_sign(int first, int last) {
  return last - first > 3;
}

}  // namespace vpipe::gpu::hevc
