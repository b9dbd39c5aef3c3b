#include "capture/clock_follower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::io {
namespace {

// Counts of readings.
constexpr std::size_t kFewestReadings = 6;
constexpr std::size_t kRecentReadings = 16;
constexpr std::size_t kHistoryReadings = 64;

/// A multiplexer's buffers move one track against another by less (ISO 13818-1, 2.4.2.6).
constexpr double kFarApart = 1e6;
/// A server's cache of the last GOP holds less.
constexpr double kLongestBurst = 10e6;
constexpr double kSettlingTime = 60e6;
/// A step or a bend in the delay also has a slope, but rises by only some four times its scatter.
constexpr double kLeastRiseOverScatter = 6;
/// An error is made up for over this time, and at no more than this rate: under a semitone of pitch.
constexpr double kSlewTime = 2e6;
constexpr double kFastestSlew = 0.05;

}  // namespace

void ClockFollower::observe(ClockReading reading, double now, const Doubts& doubts) {
  remember(reading);
  if (history_.size() < kFewestReadings) return;
  if (has_changed_speed(now, doubts)) {
    is_distrusted_ = true;
    history_ = recent_;
    history_fit_ = recent_fit_;
    stride_ = 1;
  }
  const std::optional<double> drift = find_drift(doubts);
  trend_ = drift.value_or(1);
  if (!is_delay_settled_ && !is_distrusted_) delay_ = reference_at(history_, trend_, start_) - start_;
  is_delay_settled_ |= now - start_ > kSettlingTime;

  const double true_time = reference_at(recent_, trend_, now) - delay_;
  const double off = (rules_.follows_shifts ? true_time : time_of(now)) - now;
  is_distrusted_ |= std::abs(off) > kFarApart + doubts.slack;
  steer(now, (drift || is_distrusted_ ? true_time : now) - time_of(now), doubts);
}

void ClockFollower::remember(ClockReading reading) {
  if (recent_.size() == kRecentReadings) recent_.erase(recent_.begin());
  recent_.push_back(reading);
  recent_fit_ = fit_line(recent_);
  if (++skipped_ < stride_) return;
  skipped_ = 0;
  if (stride_ > 2) reading.reference = reference_at(recent_, trend_, reading.source);  // It has less noise.
  history_.push_back(reading);
  history_fit_ = fit_line(history_);
  if (history_.size() < kHistoryReadings) return;
  for (std::size_t i = 0; i < kHistoryReadings / 2; ++i) history_[i] = history_[2 * i + 1];
  history_.resize(kHistoryReadings / 2);
  stride_ *= 2;
}

void ClockFollower::forget_the_past() {
  recent_.clear();
  history_.clear();
  stride_ = 1;
}

/// A few readings may lie on a line by chance, so they must rise further.
bool ClockFollower::departs(const LineFit& line, double slope) const {
  const double least_rise = rules_.tolerance * (1 + 1.0 * kRecentReadings / std::max(line.readings, 1));
  return std::abs(line.slope - slope) * line.span > least_rise + kLeastRiseOverScatter * line.scatter;
}

/// A backlog that is being cleared has a slope too, but it leads back to the old line and not away from it.
bool ClockFollower::has_changed_speed(double now, const Doubts& doubts) const {
  if (doubts.is_attested || history_.size() <= kRecentReadings || !departs(recent_fit_, trend_)) return false;
  const double away = reference_at(recent_, recent_fit_.slope, now) - reference_at(history_, trend_, now);
  return (recent_fit_.slope > trend_ ? away : -away) > kFarApart + doubts.slack;
}

std::optional<double> ClockFollower::find_drift(const Doubts& doubts) const {
  constexpr double kLargeDrift = 0.1;
  const double drift = std::abs(history_fit_.slope - 1);
  const bool has_lasted = is_distrusted_ || history_fit_.span * history_fit_.slope >= rules_.shortest_trend ||
                          history_fit_.span * drift > kLongestBurst;
  const bool is_credible = is_distrusted_ || !doubts.is_attested || drift < kLargeDrift;
  if (has_lasted && is_credible && drift > rules_.least_drift && departs(history_fit_, 1))
    return history_fit_.slope;
  if (is_distrusted_ && !doubts.is_attested && departs(recent_fit_, 1)) return recent_fit_.slope;
  return std::nullopt;
}

void ClockFollower::steer(double now, double error, const Doubts& doubts) {
  knot_ = {now, time_of(now)};
  const bool is_steady = std::abs(recent_fit_.slope / trend_ - 1) < kFastestSlew;
  const bool can_leap = error > 0 || rules_.follows_shifts;  // Audio can be cut, but no frame can go back.
  if (is_steady && can_leap && std::abs(error) > kFarApart + doubts.slack) {
    knot_.reference += std::exchange(error, 0);
    forget_the_past();
  } else if (error < -kLongestBurst) {  // That would take too long to make up for.
    delay_ += std::exchange(error, 0);
  }
  // Small errors are mostly noise. They count for less, and the smallest for nothing.
  const double size = std::abs(error) / rules_.tolerance;
  const double weight = size < 1.0 / 6 ? 0 : std::min(size / 3, 1.0);
  scale_ = trend_ * (1 + std::clamp(weight * error / kSlewTime, -kFastestSlew, kFastestSlew));
}

}  // namespace vpipe::io
