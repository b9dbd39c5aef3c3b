#pragma once

#include "src/base/fixed_point.hpp"
#include "src/image/image.hpp"

namespace vpipe {

/// Squares of 2x2 samples from all over a frame's quarter-size luma. They are few enough for the host to
/// keep, so it can compare frames that are far apart. Only that tells a slow pan from a fixed camera's noise.
struct SampleGrid {
  static constexpr int kColumns = 32;
  static constexpr int kRows = 16;
  static constexpr int kSquares = kColumns * kRows;

  Sample corners[4][kSquares];

  constexpr void take(const Image& quarter, int square) {
    const int x = (2 * (square % kColumns) + 1) * (quarter.width - 1) / (2 * kColumns);
    const int y = (2 * (square / kColumns) + 1) * (quarter.height - 1) / (2 * kRows);
    const Sample* const top = quarter.at(x, y);
    const Sample own[4] = {top[0], top[1], top[quarter.width], top[quarter.width + 1]};
    for (int corner = 0; corner < 4; ++corner) corners[corner][square] = own[corner];
  }
};
static_assert(sizeof(SampleGrid) == 2048 * sizeof(Sample));

/// The share of the detail in `now` that `before` shows in the same place. It is 0 for a flat picture.
ShareQ8 unchanged_share(const SampleGrid& now, const SampleGrid& before);

/// The QP whose step is three times the standard deviation of the noise in two frames of a fixed camera.
QpQ8 noise_qp(const SampleGrid& now, const SampleGrid& before);

}  // namespace vpipe
