#include "io/sync/clock_follower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::io {
namespace {

// Counts of readings.
constexpr std::size_t kFewestReadings = 6;
constexpr std::size_t kRecentReadings = 16;
constexpr std::size_t kHistoryReadings = 64;

/// Clocks that are this far apart are wrong, since a multiplexer's buffers move one track against another by
/// less.
constexpr double kFarApart = 1e6;
/// A server's cache of the last GOP holds less than this.
constexpr double kLongestBurst = 10e6;
/// Noise has a slope too, but does not rise by so many times its scatter.
constexpr double kLeastRiseOverScatter = 6;
/// No crystal drifts by this share.
constexpr double kLargeDrift = 0.1;
/// An error is made up for over this time, and at no more than this rate: under a semitone of pitch.
constexpr double kSlewTime = 2e6;
constexpr double kFastestSlew = 0.05;
/// The time that a slight drift has lost is made up at only this multiple of the drift, so that no ear can
/// tell.
constexpr double kSlewOverDrift = 5;
constexpr double kInaudibleSlew = 0.005;

}  // namespace

void ClockFollower::observe(ClockReading reading, double now, const Conditions& conditions) {
  remember(reading);
  if (history_.size() < kFewestReadings) return;
  if (has_changed_speed(now, conditions)) {
    is_distrusted_ = true;
    history_ = recent_;
    fit_history();
    stride_ = 1;
  }
  const std::optional<double> drift = find_drift(conditions);
  trend_ = drift.value_or(1);
  if (!is_distrusted_) delay_ = first_delay();

  const double true_time = reference_at(recent_, trend_, now) - delay_;
  const double off = (rules_.follows_shifts ? true_time : time_of(now)) - now;
  is_distrusted_ |= std::abs(off) > kFarApart + conditions.slack;
  steer(now, (drift || is_distrusted_ ? true_time : now) - time_of(now), conditions);
}

void ClockFollower::remember(ClockReading reading) {
  if (first_.size() < kFewestReadings) first_.push_back(reading);
  if (recent_.size() == kRecentReadings) recent_.erase(recent_.begin());
  recent_.push_back(reading);
  recent_fit_ = fit_line(recent_);
  if (++skipped_ < stride_) return;
  skipped_ = 0;
  if (stride_ > 2) reading.reference = reference_at(recent_, trend_, reading.source);  // It has less noise.
  history_.push_back(reading);
  fit_history();
  if (history_.size() < kHistoryReadings) return;
  for (std::size_t i = 0; i < kHistoryReadings / 2; ++i) history_[i] = history_[2 * i + 1];
  history_.resize(kHistoryReadings / 2);
  stride_ *= 2;
}

/// A step or a bend in the delay has a slope as well, but not in both of its halves.
void ClockFollower::fit_history() {
  history_fit_ = fit_line(history_);
  const auto agrees = [&](std::span<const ClockReading> half) {
    return std::abs(fit_line(half).slope - history_fit_.slope) < std::abs(history_fit_.slope - 1) / 2;
  };
  const std::span all(history_);
  is_history_straight_ = agrees(all.first(all.size() / 2)) && agrees(all.subspan(all.size() / 2));
}

double ClockFollower::first_delay() const {
  const LineFit line = fit_line(first_);
  return reference_at(first_, departs(line, trend_) ? line.slope : trend_, start_) - start_;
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

bool ClockFollower::is_corroborated(const Conditions& conditions) const {
  return conditions.third_clock_slope && std::abs(*conditions.third_clock_slope / trend_ - 1) < kLargeDrift;
}

/// A backlog that is being cleared has a slope too, but it leads back to the old line and not away from it.
bool ClockFollower::has_changed_speed(double now, const Conditions& conditions) const {
  if (is_corroborated(conditions) || history_.size() <= kRecentReadings || !departs(recent_fit_, trend_))
    return false;
  const double away = reference_at(recent_, trend_, now) - reference_at(history_, trend_, now);
  return (recent_fit_.slope > trend_ ? away : -away) > kFarApart + conditions.slack;
}

std::optional<double> ClockFollower::find_drift(const Conditions& conditions) const {
  const double drift = std::abs(history_fit_.slope - 1);
  const bool is_confirmed = conditions.third_clock_slope &&
                            std::abs(*conditions.third_clock_slope - history_fit_.slope) < drift / 3;
  const bool has_lasted = is_distrusted_ || is_confirmed ||
                          history_fit_.span * history_fit_.slope >= rules_.shortest_trend ||
                          history_fit_.span * drift > kLongestBurst;
  const bool is_credible =
      is_distrusted_ || is_confirmed || !is_corroborated(conditions) || drift < kLargeDrift;
  if (is_history_straight_ && has_lasted && is_credible && drift > rules_.least_drift &&
      departs(history_fit_, 1))
    return history_fit_.slope;
  if (is_distrusted_ && !is_corroborated(conditions) && departs(recent_fit_, 1)) return recent_fit_.slope;
  return std::nullopt;
}

void ClockFollower::steer(double now, double error, const Conditions& conditions) {
  knot_ = {now, time_of(now)};
  error *= conditions.reference_scale;
  const bool is_steady = std::abs(recent_fit_.slope / trend_ - 1) < kFastestSlew;
  const bool can_leap = error > 0 || rules_.follows_shifts;  // Audio can be cut, but no frame can go back.
  if (is_steady && can_leap && std::abs(error) > kFarApart + conditions.slack) {
    knot_.reference += std::exchange(error, 0) / conditions.reference_scale;
    forget_the_past();
  } else if (!can_leap && error < -kLongestBurst) {  // That would take too long to make up for.
    delay_ += std::exchange(error, 0) / conditions.reference_scale;
  }
  // Small errors are mostly noise. They count for less, and the smallest for nothing.
  const double size = std::abs(error) / rules_.tolerance;
  const double weight = size < 1.0 / 6 ? 0 : std::min(size / 3, 1.0);
  const double most = trend_ == 1 || is_distrusted_
                          ? kFastestSlew
                          : std::clamp(kSlewOverDrift * std::abs(trend_ - 1), kInaudibleSlew, kFastestSlew);
  scale_ = trend_ * (1 + std::clamp(weight * error / kSlewTime, -most, most));
}

}  // namespace vpipe::io
