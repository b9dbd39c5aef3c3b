#pragma once

#include <span>
#include <vector>

namespace vpipe::io {

/// What two clocks showed at one moment, in microseconds.
struct ClockReading {
  double source;
  double reference;
};

/// Returns the value that `fraction` of them do not exceed. There must be at least one.
[[nodiscard]] double quantile(std::vector<double> values, double fraction);

/// Returns the reference's time at the source's time `at`, by the median of the lines of that `slope` through
/// `readings`.
[[nodiscard]] double reference_at(std::span<const ClockReading> readings, double slope, double at);

/// A straight line through readings by the method of Theil and Sen, which a quarter of them cannot mislead.
struct LineFit {
  double slope = 1;    ///< The reference's microseconds in one of the source's.
  double scatter = 0;  ///< Three quarters of the readings lie this near to the line.
  double span = 0;     ///< The time from the first reading to the last, on the source's clock.
  int readings = 0;
};

[[nodiscard]] LineFit fit_line(std::span<const ClockReading> readings);

}  // namespace vpipe::io
