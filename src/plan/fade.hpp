#pragma once

#include <cstdint>

namespace vpipe {

/// Explicit weighted prediction (8.4.2.3) of a P picture from its one reference.
struct Weights {
  static constexpr int kShift = 6;

  int scale = 1 << kShift;
  int luma_offset = 0;

  /// A fade scales chroma round its middle.
  [[nodiscard]] constexpr int chroma_offset() const { return 128 - (128 * scale >> kShift); }
  [[nodiscard]] constexpr bool used() const { return scale != 1 << kShift || luma_offset != 0; }
};

/// Sums over the macroblocks that match their reference. x is a macroblock's mean luma in the reference and y
/// in this picture, both in sixteenths of a level.
struct BrightnessSums {
  std::int64_t count, x, y, xx, yy, xy;

  constexpr BrightnessSums operator+(const BrightnessSums& b) const {
    return {count + b.count, x + b.x, y + b.y, xx + b.xx, yy + b.yy, xy + b.xy};
  }
};

/// Returns the weights that map x to y if they explain most of the difference, and otherwise the defaults.
Weights find_fade(const BrightnessSums& sums);

}  // namespace vpipe
