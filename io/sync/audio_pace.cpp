#include "io/sync/audio_pace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::io {
namespace {

/// Containers round timestamps to milliseconds.
constexpr double kRounding = 1.1e3;
/// A larger error would be seen for too long while it is made up for.
constexpr double kLargestSlewedError = 500e3;
/// These two damp the loop critically, and keep jitter in the timestamps from becoming flutter.
constexpr double kCatchUpTime = 2e6;
constexpr double kSmoothingTime = kCatchUpTime / 4;
constexpr double kFastestCatchUp = 0.05;
/// Sender reports come about every 5 s.
constexpr double kShortestInterval = 2e6;
constexpr double kLongestInterval = 10e6;

}  // namespace

AudioPace::Plan AudioPace::plan(const Piece& piece, double position) {
  const double time = piece.time.value_or(last_ ? last_->end : position);
  bool leaps = !last_ || piece.timing.follows_step;
  if (!leaps) {
    const double jump = time - last_->end;
    const bool was_lost = is_loss(jump - creep_ * since_jump_, piece.timing.arrival);
    leaps = learn_ratio(jump) || was_lost;
    if (!leaps) learn_creep(jump);
  }
  const double scale = piece.timing.scale * ratio_;
  last_ = {time + piece.duration * scale, piece.duration * scale, piece.timing.arrival};

  const double target = time + creep_ * std::min(since_jump_, kLongestInterval);
  leaps |= std::abs(target - position) > kLargestSlewedError;
  error_ = leaps ? 0 : std::lerp(error_, target - position, std::min(last_->length / kSmoothingTime, 1.0));
  const double catch_up = std::abs(error_) > kRounding ? error_ / kCatchUpTime : 0;
  return {scale * (1 + creep_) * (1 + std::clamp(catch_up, -kFastestCatchUp, kFastestCatchUp)),
          leaps ? std::optional(target) : std::nullopt};
}

/// Lost packets leave a hole of their own length, both in the timestamps and in the arrivals.
bool AudioPace::is_loss(double jump, std::int64_t arrival) const {
  const double packets = std::round(jump / last_->length);
  const bool is_whole = std::abs(jump - packets * last_->length) < kRounding + 0.01 * jump;
  const bool came_late = static_cast<double>(arrival - last_->arrival) > jump + last_->length / 2;
  return packets >= 1 && is_whole && came_late;
}

/// Returns true if the ratio has changed.
bool AudioPace::learn_ratio(double jump) {
  constexpr int kEnoughSteps = 5;
  const double step = 1 + jump / last_->length;
  const bool is_odd = std::abs(jump) > kRounding && step > 0.005;
  const bool is_alike = std::abs(step - odd_step_) < 0.01 * step;
  odd_steps_ = !is_odd ? 0 : is_alike ? odd_steps_ + 1 : 1;
  odd_step_ = step;
  if (odd_steps_ < kEnoughSteps) return false;
  ratio_ *= step;
  odd_steps_ = 0;
  creep_ = last_creep_ = jumps_ = interval_ = 0;
  return true;
}

/// One jump may be a hiccup, so the creep is the lesser of what two intervals in a row agree on.
void AudioPace::learn_creep(double jump) {
  constexpr double kFastestCreep = 0.5;
  const bool has_jumped = std::abs(jump) > kRounding;
  // Many small jumps are a ratio that is too near 1 for `learn_ratio` to see.
  if (!has_jumped) ratio_ *= 1 + std::exchange(jump, 0) / kShortestInterval;
  since_jump_ = has_jumped ? 0 : since_jump_ + last_->length;
  jumps_ += jump;
  interval_ += last_->length;
  if (interval_ < (has_jumped ? kShortestInterval : kLongestInterval)) return;
  const double creep =
      std::clamp(std::exchange(jumps_, 0) / std::exchange(interval_, 0), -kFastestCreep, kFastestCreep);
  const double before = std::exchange(last_creep_, creep);
  creep_ = std::clamp(0.0, std::min(creep, before), std::max(creep, before));
}

}  // namespace vpipe::io
