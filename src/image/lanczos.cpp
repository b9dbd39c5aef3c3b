#include "src/image/lanczos.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "src/image/conversion_job.hpp"

namespace vpipe {
namespace {

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

/// Rounds the running sum rather than each weight, so that a flat area keeps its level exactly.
void append_rounded(const std::vector<double>& weights, std::vector<std::int16_t>& records) {
  const double scale = (1 << kWeightBits) / std::accumulate(weights.begin(), weights.end(), 0.0);
  double sum = 0;
  for (const double weight : weights) {
    const auto before = std::lround(sum * scale);
    sum += weight;
    records.push_back(static_cast<std::int16_t>(std::lround(sum * scale) - before));
  }
}

}  // namespace

int append_lanczos_filter(const Resampling& axis, int lobes, std::vector<std::int16_t>& records) {
  const double stretch = std::max(axis.step, 1.0);
  const double radius = lobes * stretch;
  const auto span = static_cast<int>(std::ceil(2 * radius));
  const int taps = std::min(span, axis.inputs);
  std::vector<double> weights;
  std::optional<double> last_phase;  // Of the last output, unless its taps met an edge.
  for (int output = 0; output < axis.outputs; ++output) {
    const double centre = axis.start + output * axis.step;
    const int low = static_cast<int>(std::floor(centre - radius)) + 1;
    const int first = std::clamp(low, 0, axis.inputs - taps);
    records.push_back(static_cast<std::int16_t>(first));
    // With a whole step, as from RGB to 4:2:0, nearly all outputs have the same weights.
    const auto phase = first == low && taps == span ? std::optional(centre - low) : std::nullopt;
    if (std::exchange(last_phase, phase) == phase && phase) {
      for (int tap = 0; tap < taps; ++tap) records.push_back(records[records.size() - taps - 1]);
      continue;
    }
    weights.assign(taps, 0);
    for (int input = low; input < low + span; ++input) {
      const double x = (input - centre) / stretch;
      if (x < lobes) weights[std::clamp(input, 0, axis.inputs - 1) - first] += sinc(x) * sinc(x / lobes);
    }
    append_rounded(weights, records);
  }
  return taps;
}

}  // namespace vpipe
