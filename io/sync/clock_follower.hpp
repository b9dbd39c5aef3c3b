#pragma once

#include <optional>
#include <vector>

#include "io/sync/line_fit.hpp"

namespace vpipe::io {

/// Maps a source's clock onto a reference that is seen only through a network's delays. Times are
/// microseconds.
///
/// A wrong clock is wrong steadily, and a network is not. So the source's times stay exactly as they are
/// until the two clocks part along a straight line. From then on they are scaled by its slope, and what has
/// been lost since the start is made up for gradually.
class ClockFollower {
 public:
  struct Rules {
    double tolerance;       ///< The clocks may part by this much.
    double least_drift;     ///< The clocks may also part without limit, if they drift at less than this rate.
    double shortest_trend;  ///< A drift is not believed sooner.
    bool follows_shifts;    ///< A lasting change of delay is the source's fault, and not the network's.
  };

  struct Conditions {
    double slack;  ///< The delay may have moved this far for reasons other than a wrong clock.
    /// The slope by a third clock, whose readings come the same way. Where it differs much from the
    /// reference's, the network is at fault.
    std::optional<double> third_clock_slope{};
    double reference_scale = 1;  ///< How long a microsecond of the reference really lasts.
  };

  /// At the source's time `start`, the mapping is right by definition.
  ClockFollower(const Rules& rules, double start) : rules_(rules), start_(start), knot_{start, start} {}

  [[nodiscard]] double time_of(double source) const {
    return knot_.reference + (source - knot_.source) * scale_;
  }
  /// Returns the slope of `time_of`.
  [[nodiscard]] double scale() const { return scale_; }
  /// Returns the value that the slope settles on. It is 1 unless the source's clock is known to be wrong.
  [[nodiscard]] double trend() const { return trend_; }
  /// Returns the trend of the last few seconds alone, however noisy they were.
  [[nodiscard]] double recent_trend() const { return recent_fit_.slope; }

  /// Call it about twice a second, with the reading that has had the least delay since the last call. The
  /// mapping changes only after the source's time `now`.
  void observe(ClockReading reading, double now, const Conditions& conditions);

 private:
  void remember(ClockReading reading);
  void fit_history();
  void forget_the_past();
  [[nodiscard]] double first_delay() const;
  [[nodiscard]] bool departs(const LineFit& line, double slope) const;
  [[nodiscard]] bool is_corroborated(const Conditions& conditions) const;
  [[nodiscard]] bool has_changed_speed(double now, const Conditions& conditions) const;
  [[nodiscard]] std::optional<double> find_drift(const Conditions& conditions) const;
  void steer(double now, double error, const Conditions& conditions);

  Rules rules_;
  double start_;
  ClockReading knot_;  ///< Where `scale_` last changed.
  double scale_ = 1;
  double trend_ = 1;
  double delay_ = 0;            ///< The delay with which the reference was read at the start.
  bool is_distrusted_ = false;  ///< The source's clock has been too far off to be taken at its word again.

  std::vector<ClockReading> first_;
  std::vector<ClockReading> recent_;
  LineFit recent_fit_;
  /// It keeps one reading in every `stride_`, which doubles whenever the history is full.
  std::vector<ClockReading> history_;
  LineFit history_fit_;
  bool is_history_straight_ = false;
  int stride_ = 1;
  int skipped_ = 0;
};

}  // namespace vpipe::io
