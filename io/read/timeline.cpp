#include "io/read/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::io {
namespace {

/// Frames that go back less than this are fitted in; the clock has not jumped.
constexpr double kSmallestJump = 150'000;
constexpr double kSmallestStep = 10;
/// A clock that serves fewer frames than this was garbage.
constexpr int kShortestClock = 3;

}  // namespace

bool Timeline::is_suspect(std::optional<double> timestamp) const {
  return timestamp && offset_ && *timestamp - last_timestamp_ > kSmallestJump + 2 * shape_.period;
}

std::int64_t Timeline::place(std::optional<double> timestamp, const Evidence& evidence) {
  const auto earlier = evidence.earlier_one_follows;
  if (is_suspect(timestamp) && earlier > last_timestamp_) timestamp.reset();
  if (!offset_ && earlier && timestamp > *earlier + kSmallestJump) timestamp = *earlier - shape_.period;
  ++frames_since_rise_;
  double time = last_ ? *last_ + step_ : -shape_.origin.value_or(0);
  if (timestamp) {
    follow_jump(*timestamp, last_ ? *last_ + shape_.period : *timestamp - shape_.origin.value_or(*timestamp),
                evidence.sound_goes_on);
    const double own = without_rounding(*timestamp + *offset_);
    const bool fits = !last_ || own >= *last_ + kSmallestStep;
    if (const double rise = *timestamp - last_timestamp_; last_ && rise > 0) {
      // While our time is ahead of the stream's, it moves half as fast.
      const double pace = std::min(shape_.period, rise / std::exchange(frames_since_rise_, 0));
      step_ = std::max(fits ? pace : pace / 2, kSmallestStep);
    }
    time = fits ? own : *last_ + step_;
    last_timestamp_ = *timestamp;
  }
  if (!last_) frames_since_rise_ = 0;
  last_ = time;
  return std::llround(time);
}

void Timeline::follow_jump(double timestamp, double expected, bool is_pause) {
  if (offset_) {
    const double rise = timestamp - last_timestamp_;
    const double gap = timestamp + *offset_ - expected;
    const bool jumps = rise < -kSmallestJump || (gap > shape_.longest_gap && !is_pause);
    // A clock that comes back to where it would have been was only wrong for a while, perhaps over lost
    // frames.
    const double earlier_gap = timestamp + offset_before_jump_.value_or(INFINITY) - expected;
    const double leeway = jumps && frames_since_jump_ < kShortestClock ? shape_.longest_gap : shape_.period;
    const bool returns = std::abs(rise) > kSmallestJump && std::abs(gap) >= shape_.period &&
                         earlier_gap > -shape_.period && earlier_gap < leeway;
    ++frames_since_jump_;
    if (!jumps && !returns) return;
    const auto earlier = offset_before_jump_;
    if (!earlier || frames_since_jump_ > kShortestClock) offset_before_jump_ = offset_;
    offset_ = returns ? earlier : std::nullopt;
    frames_since_jump_ = returns ? kShortestClock : 0;
  }
  if (!offset_) offset_ = expected - timestamp;
  last_timestamp_ = timestamp;
  frames_since_rise_ = 0;
  step_ = shape_.period;
}

/// Matroska and FLV count milliseconds, which would turn a steady 30 fps into a variable rate.
double Timeline::without_rounding(double time) const {
  const double steady = std::round(time / shape_.period) * shape_.period;
  return std::abs(steady - time) <= std::min(shape_.tick, 1000.0) / 2 + 0.01 ? steady : time;
}

}  // namespace vpipe::io
