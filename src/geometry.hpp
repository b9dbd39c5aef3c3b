#pragma once

#include <cstddef>

namespace vpipe {

/// A picture's visible size, and the whole macroblocks that cover it.
struct Geometry {
  int width = 0;
  int height = 0;
  int mb_width = 0;
  int mb_height = 0;

  constexpr Geometry() = default;
  constexpr Geometry(int w, int h) : width(w), height(h), mb_width((w + 15) / 16), mb_height((h + 15) / 16) {}

  [[nodiscard]] constexpr int macroblocks() const { return mb_width * mb_height; }
  /// Blocks of 2x2 macroblocks, which are 8x8 at quarter size.
  [[nodiscard]] constexpr int quarter_blocks() const { return ((mb_width + 1) / 2) * ((mb_height + 1) / 2); }
  [[nodiscard]] constexpr int coded_width() const { return 16 * mb_width; }
  [[nodiscard]] constexpr int coded_height() const { return 16 * mb_height; }
  [[nodiscard]] constexpr std::size_t picture_bytes() const { return std::size_t{384} * macroblocks(); }
};

constexpr int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace vpipe
