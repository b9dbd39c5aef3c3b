#pragma once

#include <cstdint>

#include "src/image/geometry.hpp"
#include "src/nal/zero_words.hpp"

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

/// 7.4.2.10. `bytes` counts the slices' start codes too.
constexpr int cabac_zero_words(std::int64_t bins, std::int64_t bytes, const Slicing& slicing) {
  return nal::cabac_zero_words(
      bins, bytes - 4 * slicing.count,
      std::int64_t{kBitDepth} * kSamplesPerMacroblock * slicing.rows * slicing.columns);
}

}  // namespace vpipe::h264
