#include "io/extras/track_clock.hpp"

#include <algorithm>
#include <cmath>

namespace vpipe::io {
namespace {

/// Two tracks' packets of one moment lie at most this many video packets apart in a file.
constexpr std::int64_t kInterleave = 120;
constexpr std::size_t kMostJumps = 256;
constexpr std::size_t kRecentPackets = 32;

// In microseconds.
constexpr double kJitter = 100'000;  ///< A packet this far from its place has not jumped.
constexpr double kShortStep = 300'000;
constexpr double kLongOverlap = 1'000'000;

}  // namespace

void TrackClock::follow_jump(const VideoProgress& video) {
  if (jumps_.size() == kMostJumps) jumps_.pop_front();
  jumps_.push_back(video);
}

TrackClock::Verdict TrackClock::place(Stamp packet, const VideoProgress& video, double until, bool hurries,
                                      double& time) {
  if (video.position < packet.position) return Verdict::wait;
  State state = state_;
  take_passed_jumps(packet.position, state);
  const std::optional<double> stated = packet.timestamp;
  if (!state.expected && packet.by_later_ones && stated > *packet.by_later_ones + kLongOverlap) {
    packet.timestamp = packet.by_later_ones;
  }
  if (!state.offset && packet.timestamp) state.offset = -*packet.timestamp;

  const auto own_time = [&] {
    return packet.timestamp ? *packet.timestamp + *state.offset + state.shift : state.expected.value_or(0);
  };
  if (state.expected && (std::abs(own_time() - *state.expected) > kJitter || repeats(packet))) {
    if (!hurries && video.position < packet.position + kInterleave) return Verdict::wait;
    const double back_at = packet.by_later_ones.value_or(INFINITY) + *state.offset + state.shift;
    const bool is_wild = back_at < own_time() - kJitter && back_at > *state.expected - kJitter;
    const bool is_stuck = repeats(packet) && jump_near(packet, state) == nullptr && !state.overlaps;
    is_wild || is_stuck ? packet.timestamp.reset() : resolve_jump(packet, video, state);
  }
  time = own_time();
  const double early = state.expected.value_or(time) - time;
  state.overlaps = shape_.is_audio && early > (state.overlaps ? packet.duration / 2 : kJitter);
  if (shape_.is_audio && std::abs(early) <= std::min(shape_.tick, 1000.0)) time += early;
  if (time >= until && !state.overlaps) return Verdict::wait;

  if (!state.overlaps) state.expected = time + (shape_.is_audio ? packet.duration : 0);
  state.last = time;
  if (state.offset != state_.offset) recent_.clear();
  if (stated) recent_.push_back(*stated);
  if (recent_.size() > kRecentPackets) recent_.pop_front();
  for (; state.jumps_taken > 0; --state.jumps_taken) jumps_.pop_front();
  state_ = state;
  return state.overlaps ? Verdict::drop : Verdict::keep;
}

/// Jumps that this track had no packets round are taken as they come; audio that ran through one ignores it.
void TrackClock::take_passed_jumps(std::int64_t position, State& state) const {
  const bool was_silent = !state.expected || !shape_.is_audio;
  for (const VideoProgress& jump : jumps_) {
    if (state.offset && jump.position > position - (was_silent ? 0 : kInterleave)) break;
    if (was_silent || !state.offset) state.offset = jump.offset;
    ++state.jumps_taken;
  }
}

/// In a transport stream, only the first of several packets has a timestamp, and the rest count on from it.
bool TrackClock::repeats(const Stamp& packet) const {
  return shape_.is_audio && packet.timestamp && std::ranges::count(recent_, *packet.timestamp) != 0;
}

const VideoProgress* TrackClock::jump_near(const Stamp& packet, const State& state) const {
  const VideoProgress* next = state.jumps_taken < jumps_.size() ? &jumps_[state.jumps_taken] : nullptr;
  return next != nullptr && next->position < packet.position + kInterleave ? next : nullptr;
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
  if (const VideoProgress* jump = jump_near(packet, state)) {
    const double after_jump = *packet.timestamp + *jump->offset;
    const double earliest = std::max(expected, static_cast<double>(jump->time)) - kLongOverlap;
    if (time < expected || (after_jump < time && after_jump > earliest)) {
      state = {.offset = jump->offset,
               .expected = expected,
               .overlaps = true,
               .jumps_taken = state.jumps_taken + 1};
      return;
    }
  }
  if (!shape_.is_audio) return;
  const bool undoes_gap = time > state.before_gap - kJitter && time < state.after_gap;
  // The video makes up for a short step back by hurrying, which audio cannot.
  const bool steps_with_video =
      expected - time < kShortStep && video.last_repair > packet.position - kInterleave;
  if (time > expected ? !is_near(time) : !steps_with_video && !undoes_gap) {
    state.shift = expected - in_sync;
  } else if (time > expected) {
    state.before_gap = expected;
    state.after_gap = time;
  }
}

}  // namespace vpipe::io
