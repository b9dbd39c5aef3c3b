#include "extras/track_clock.hpp"

#include <algorithm>
#include <cmath>

namespace vpipe::io {
namespace {

/// Two tracks' packets of one moment lie at most this many video packets apart in a file.
constexpr std::int64_t kInterleave = 120;
constexpr std::size_t kMostJumps = 256;

// In microseconds.
constexpr double kJitter = 100'000;     ///< A packet this far from its place has not jumped.
constexpr double kShortStep = 300'000;  ///< After a step back this short, the overlap is dropped.
constexpr double kLongOverlap = 1'000'000;

}  // namespace

void TrackClock::follow_jump(const VideoProgress& video) {
  if (jumps_.size() == kMostJumps) jumps_.pop_front();
  jumps_.push_back(video);
}

TrackClock::Verdict TrackClock::place(const Stamp& packet, const VideoProgress& video, double until,
                                      double& time) {
  if (video.position < packet.position) return Verdict::wait;
  State state = state_;
  // Jumps that this track had no packets round are taken as they come; audio that ran through one ignores it.
  for (const VideoProgress& jump : jumps_) {
    const bool is_silent = !state.expected || !shape_.is_audio;
    if (state.offset && jump.position > packet.position - (is_silent ? 0 : kInterleave)) break;
    if (is_silent || !state.offset) state.offset = jump.offset;
    ++state.jumps_taken;
  }
  if (!state.offset && packet.timestamp) state.offset = -*packet.timestamp;

  const auto own_time = [&] {
    return packet.timestamp ? *packet.timestamp + *state.offset + state.shift : state.expected.value_or(0);
  };
  if (state.expected && std::abs(own_time() - *state.expected) > kJitter) {
    if (video.position < packet.position + kInterleave) return Verdict::wait;
    resolve_jump(packet, video, state);
  }
  time = own_time();
  const double early = state.expected.value_or(time) - time;
  state.overlaps = shape_.is_audio && early > (state.overlaps ? packet.duration / 2 : kJitter);
  if (shape_.is_audio && std::abs(early) <= std::min(shape_.tick, 1000.0)) time += early;
  if (time >= until && !state.overlaps) return Verdict::wait;

  if (!state.overlaps) state.expected = time + (shape_.is_audio ? packet.duration : 0);
  jumps_.erase(jumps_.begin(), jumps_.begin() + static_cast<std::ptrdiff_t>(state.jumps_taken));
  state.jumps_taken = 0;
  state.last = time;
  state_ = state;
  return state.overlaps ? Verdict::drop : Verdict::keep;
}

void TrackClock::resolve_jump(const Stamp& packet, const VideoProgress& video, State& state) const {
  const double expected = *state.expected;
  const double in_sync = *packet.timestamp + *state.offset;
  const double time = in_sync + state.shift;
  if (state.overlaps && time < expected && time > state.last) return;
  const auto is_near = [&](double t) {
    return t - std::max(expected, static_cast<double>(video.time)) < shape_.longest_gap;
  };
  // Its own jump was damage after all, and packets may have been lost with it.
  if (state.shift != 0 && in_sync > expected - kShortStep && is_near(in_sync)) {
    state.shift = 0;
    return;
  }
  if (state.jumps_taken < jumps_.size() &&
      jumps_[state.jumps_taken].position < packet.position + kInterleave) {
    const VideoProgress& jump = jumps_[state.jumps_taken];
    const double after_jump = *packet.timestamp + *jump.offset;
    const double earliest = std::max(expected, static_cast<double>(jump.time)) - kLongOverlap;
    if (time < expected || (after_jump < time && after_jump > earliest)) {
      state = {.offset = jump.offset,
               .expected = expected,
               .overlaps = true,
               .jumps_taken = state.jumps_taken + 1};
      return;
    }
  }
  if (!shape_.is_audio) return;
  const bool undoes_gap = time > state.before_gap - kJitter && time < state.after_gap;
  if (time > expected ? !is_near(time) : expected - time > kShortStep && !undoes_gap) {
    state.shift = expected - in_sync;
  } else if (time > expected) {
    state.before_gap = expected;
    state.after_gap = time;
  }
}

}  // namespace vpipe::io
