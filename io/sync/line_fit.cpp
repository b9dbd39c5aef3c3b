#include "io/sync/line_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::io {

double quantile(std::vector<double> values, double fraction) {
  const auto nth = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

double reference_at(std::span<const ClockReading> readings, double slope, double at) {
  std::vector<double> times;
  for (const auto& [source, reference] : readings) times.push_back(reference + slope * (at - source));
  return quantile(std::move(times), 0.5);
}

LineFit fit_line(std::span<const ClockReading> readings) {
  std::vector<double> slopes;
  for (std::size_t last = 1; last < readings.size(); ++last) {
    const ClockReading& to = readings[last];
    for (const ClockReading& from : readings.first(last)) {
      if (to.source > from.source)
        slopes.push_back((to.reference - from.reference) / (to.source - from.source));
    }
  }
  if (slopes.empty()) return {};
  const double slope = quantile(std::move(slopes), 0.5);
  if (slope <= 0) return {};
  const double start = readings.front().source;
  const double at_start = reference_at(readings, slope, start);
  std::vector<double> misses;
  for (const auto& [source, reference] : readings)
    misses.push_back(std::abs(reference - at_start - slope * (source - start)));
  return {slope, quantile(std::move(misses), 0.75), readings.back().source - start,
          static_cast<int>(readings.size())};
}

}  // namespace vpipe::io
