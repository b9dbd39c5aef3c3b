#include "src/plan/fade.hpp"

#include <algorithm>
#include <cstdlib>

namespace vpipe {
namespace {

constexpr int kOne = 1 << Weights::kShift;
constexpr int kLevel = 16;  ///< One level of luma, in the units of `BrightnessSums`.

/// Returns 4096 times the mean squared error that `weights` leave.
std::int64_t error_of(const BrightnessSums& s, const Weights& weights) {
  const std::int64_t w = weights.scale;
  const std::int64_t o = std::int64_t{kOne} * kLevel * weights.luma_offset;
  return (s.yy * kOne * kOne + w * w * s.xx - 2 * w * kOne * s.xy + 2 * o * (w * s.x - kOne * s.y)) /
             s.count +
         o * o;
}

}  // namespace

Weights find_fade(const BrightnessSums& sums) {
  if (sums.count == 0) return {};
  Weights best;
  // Weights have to halve the error, and by more than rounding would.
  std::int64_t least = error_of(sums, best) / 2 - kOne * kOne * kLevel * kLevel / 8;
  // The search goes outwards from 1, so that a flat picture keeps its scale.
  for (int step = 0; step < 2 * kOne - 1; ++step) {
    const int scale = kOne + (step % 2 == 0 ? step / 2 : -(step + 1) / 2);
    const std::int64_t excess = kOne * sums.y - scale * sums.x;
    const std::int64_t unit = sums.count * kOne * kLevel;
    const auto offset = static_cast<int>((excess + (excess < 0 ? -unit : unit) / 2) / unit);
    const Weights weights{scale, std::clamp(offset, -128, 127)};
    if (const std::int64_t error = error_of(sums, weights); error < least - least / 32) {
      best = weights;
      least = error;
    }
  }
  return best;
}

}  // namespace vpipe
