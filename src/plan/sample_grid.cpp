#include "src/plan/sample_grid.hpp"

#include <algorithm>
#include <cstdlib>

namespace vpipe {
namespace {

/// How far a sensor's noise moves a square's samples, in all. A square with less contrast has no weight.
constexpr int kGridNoise = 4;
/// A square weighs as much as its contrast, up to this, so that a few sharp edges do not decide.
constexpr int kMostSquareWeight = 24;
/// A square that changes by more than this shows motion.
constexpr int kMostGridNoise = 12;

int change_of(int square, const SampleGrid& now, const SampleGrid& before) {
  int change = 0;
  for (int corner = 0; corner < 4; ++corner)
    change += std::abs(now.corners[corner][square] - before.corners[corner][square]);
  return change;
}

}  // namespace

ShareQ8 unchanged_share(const SampleGrid& now, const SampleGrid& before) {
  int detail = 0;
  int unchanged = 0;
  for (int square = 0; square < SampleGrid::kSquares; ++square) {
    const auto at = [&](int corner) -> int { return now.corners[corner][square]; };
    const int contrast = std::max(std::max(at(0), at(1)), std::max(at(2), at(3))) -
                         std::min(std::min(at(0), at(1)), std::min(at(2), at(3)));
    const int weight = std::clamp(contrast + 1 - kGridNoise, 0, kMostSquareWeight);
    detail += weight;
    // An edge passes this if it has moved by less than about a third of a pixel.
    unchanged += change_of(square, now, before) <= kGridNoise + contrast / 4 ? weight : 0;
  }
  return 256 * unchanged / (detail + 1);
}

/// White noise changes a square by 1.2 standard deviations on average, and the step at QP 12 is 2.5.
QpQ8 noise_qp(const SampleGrid& now, const SampleGrid& before) {
  int squares = 1;
  int changes = 1;
  for (int square = 0; square < SampleGrid::kSquares; ++square) {
    const int change = change_of(square, now, before);
    if (change > kMostGridNoise) continue;
    ++squares;
    changes += change;
  }
  return 256 * 12 + 6 * (log2_in_256ths(changes) - log2_in_256ths(squares));
}

}  // namespace vpipe
