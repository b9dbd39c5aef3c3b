#pragma once

#include <cstddef>
#include <cstdint>

#include "src/image/sample.hpp"

namespace vpipe {

/// A picture's visible size, and the whole macroblocks that cover it. Outside a codec's own folders, a
/// macroblock is only the 16x16 block that the analysis and the QP maps work on.
struct Geometry {
  int width = 0;
  int height = 0;
  int mb_width = 0;
  int mb_height = 0;
  std::uint32_t row_scale = 0;  ///< 2^31 over `mb_width`, rounded up: a GPU has no instruction that divides.

  constexpr Geometry() = default;
  constexpr Geometry(int w, int h)
      : width(w),
        height(h),
        mb_width((w + 15) / 16),
        mb_height((h + 15) / 16),
        row_scale(w > 0 ? 0x7fffffffU / mb_width + 1 : 0) {}

  /// `index / mb_width`, while their product is under 2^31.
  [[nodiscard]] constexpr int row_of(int index) const {
    return static_cast<int>(std::uint64_t{2U * index} * row_scale >> 32);
  }

  [[nodiscard]] constexpr int macroblocks() const { return mb_width * mb_height; }
  /// Blocks of 2x2 macroblocks, which are 8x8 at quarter size.
  [[nodiscard]] constexpr int quarter_blocks() const { return ((mb_width + 1) / 2) * ((mb_height + 1) / 2); }
  [[nodiscard]] constexpr int coded_width() const { return 16 * mb_width; }
  [[nodiscard]] constexpr int coded_height() const { return 16 * mb_height; }
  [[nodiscard]] constexpr std::size_t picture_samples() const {
    return std::size_t{kSamplesPerMacroblock} * macroblocks();
  }
  [[nodiscard]] constexpr std::size_t picture_bytes() const { return sizeof(Sample) * picture_samples(); }
};

/// A macroblock's 4x4 blocks are numbered 0 to 15 for luma, 16 to 19 for Cb and 20 to 23 for Cr.
inline constexpr int kLumaBlocks = 16;

constexpr int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace vpipe
