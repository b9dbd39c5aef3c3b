#pragma once

#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe::h264 {

/// A picture's slices: whole rows of macroblocks, shared out as evenly as they can be.
struct Slicing {
  int count = 1;
  int rows = 0;
  int columns = 0;

  constexpr Slicing() = default;
  constexpr Slicing(const Geometry& size, int wanted)
      : count(wanted < size.mb_height ? wanted : size.mb_height),
        rows(size.mb_height),
        columns(size.mb_width) {}

  /// The slice that holds macroblock `index`.
  [[nodiscard]] constexpr int slice_of(int index) const {
    return count == 1 ? 0 : index / columns * count / rows;
  }
  /// A slice's first macroblock. For slice `count`, it is the end of the picture.
  [[nodiscard]] constexpr int first(int slice) const { return divide_up(slice * rows, count) * columns; }

  /// Whether row `y` may predict from the one above.
  [[nodiscard]] constexpr bool continues(int y) const {
    return count == 1 ? y > 0 : y * count % rows >= count;
  }
  /// Whether a slice starts at macroblock `index`, or the picture ends there.
  [[nodiscard]] constexpr bool breaks_at(int index) const {
    return count == 1 ? index == 0 || index == rows * columns
                      : index % columns == 0 && !continues(index / columns);
  }
};

/// 7.4.2.10 limits a picture's `bins` by its size. Returns how many words of three bytes must follow the last
/// slice to meet that. `bytes` counts the slices' start codes too.
constexpr int cabac_zero_words(std::int64_t bins, std::int64_t bytes, const Slicing& slicing) {
  constexpr std::int64_t kBinsForEachMacroblock = kBitDepth * kSamplesPerMacroblock / 32;
  const std::int64_t least = (3 * (bins - kBinsForEachMacroblock * slicing.rows * slicing.columns) + 31) / 32;
  const std::int64_t missing = least - (bytes - 4 * slicing.count);
  return missing > 0 ? static_cast<int>((missing + 2) / 3) : 0;
}

}  // namespace vpipe::h264
