#include "io/sync/live_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/live/packet_queue.hpp"

namespace vpipe::io {
namespace {

/// A smaller change is jitter, or reordered frames. It costs a short pause or a short hurry.
constexpr std::int64_t kSmallestStep = 400 * kMillisecond;
constexpr int kMostReordered = 8;
/// How far apart two tracks' packets of one moment may come: at the start, and at a step.
constexpr std::int64_t kWidestStart = 3 * kSecond;
constexpr std::int64_t kWidestStep = kSecond;
/// This window is longer than the bursts of a bad network, and short enough to forget a source that stood
/// still.
constexpr std::int64_t kWindow = 5 * kSecond;
/// Clocks of different speeds have no common start, except that RTP's both begin near 0.
constexpr std::int64_t kWidestUnlikeStart = 500 * kMillisecond;

constexpr std::int64_t kReadingInterval = 500 * kMillisecond;
/// More frames in one interval are a burst, or a file from a sender that does not pace it.
constexpr int kMostFramesInInterval = 125;
/// Two crystals differ by up to 200 parts in a million, or 17 s a day. Video may drift by that much, since
/// evenly spaced frames matter more. Its tolerance is wider than the audio's, because the network delays
/// video against our clock far more than it delays one track against the other.
constexpr ClockFollower::Rules kVideoRules{
    .tolerance = 150e3, .least_drift = 200e-6, .shortest_trend = 10e6, .follows_shifts = false};
constexpr ClockFollower::Rules kAudioRules{
    .tolerance = 30e3, .least_drift = 0, .shortest_trend = 0, .follows_shifts = true};

}  // namespace

void LiveClock::restart(std::int64_t period, const ClockScales& scales, bool as_taken) {
  period_ = period;
  scales_ = scales;
  as_taken_ = as_taken;
  tracks_ = {};
  interval_ = {};
  delays_ = {kForever, kForever};
}

LiveClock::Place LiveClock::place(const PacketTimes& packet) {
  const int track = packet.track;
  TrackState& state = tracks_.at(track);
  if (track == kVideo && packet.arrival >= interval_.start + kReadingInterval) read_clocks(packet.arrival);
  const std::int64_t timestamp = std::llround(static_cast<double>(packet.timestamp) * scales_.at(track));
  const bool follows_step = !state.offset || steps(track, timestamp, packet.arrival);
  if (follows_step) take_step(track, timestamp, packet.arrival);
  const std::int64_t source = timestamp + *state.offset;
  if (!follows_step && as_taken_) measure(packet, source);
  if (!follows_step) state.step = source - state.source;
  state.source = source;
  const std::int64_t time = time_of(track, source);
  state.arrival = packet.arrival;
  if (!latest_ || time > latest_->time) latest_ = {time, state.arrival};
  if (track == kVideo || !tracks_[kVideo].offset) note_delay(state.arrival - time, state.arrival);
  return {time, scales_.at(track) * scale_of(track), follows_step};
}

std::optional<double> LiveClock::wrong_speed(int track) const {
  const auto trend = [&](int of) { return tracks_.at(of).follower ? tracks_.at(of).follower->trend() : 1; };
  if (scales_.at(track) == 1 && trend(track) == 1) return std::nullopt;
  return 1 / (scales_.at(track) * trend(track) * (track == kAudio ? trend(kVideo) : 1));
}

std::int64_t LiveClock::time_of(int track, std::int64_t source) const {
  auto time = static_cast<double>(source);
  if (const auto& audio = tracks_[kAudio].follower; audio && track == kAudio) time = audio->time_of(time);
  if (const auto& video = tracks_[kVideo].follower) time = video->time_of(time);
  return std::llround(time);
}

double LiveClock::scale_of(int track) const {
  const auto scale = [&](int of) { return tracks_.at(of).follower ? tracks_.at(of).follower->scale() : 1; };
  return scale(kVideo) * (track == kAudio ? scale(kAudio) : 1);
}

bool LiveClock::steps(int track, std::int64_t timestamp, std::int64_t arrival) const {
  const TrackState& state = tracks_.at(track);
  // Each sender report sets a clock that is far off right again, and those steps must all be found.
  const std::int64_t limit =
      scales_.at(track) != 1 ? 3 * period_ : std::max(kSmallestStep, kMostReordered * period_);
  const std::int64_t time = time_of(track, timestamp + *state.offset);
  const std::int64_t last = time_of(track, state.source);
  // After frames that were lost the time leaps too, but not into the future.
  return time < last - limit || (time > last + limit && capture_of(time) > arrival + limit);
}

void LiveClock::take_step(int track, std::int64_t timestamp, std::int64_t arrival) {
  TrackState& state = tracks_.at(track);
  // Sender reports make a wrong clock step so often that the jitter in the arrivals would add up.
  if (state.offset && scales_.at(track) != 1 && state.step > 0 && arrival - state.arrival < kWindow) {
    state.offset = state.source + state.step - timestamp;
    return;
  }
  const auto before = state.offset ? Latest{time_of(track, state.source), state.arrival} : latest_;
  const auto other = tracks_.at(1 - track).offset;
  const bool follows_a_frame = state.offset ? track == kVideo : !other;
  const std::int64_t least = follows_a_frame ? period_ : 0;
  const std::int64_t expected = before ? before->time + std::max(least, arrival - before->arrival) : 0;
  const bool are_alike = scales_[kVideo] == scales_[kAudio];
  const std::int64_t widest =
      state.offset ? (are_alike ? kWidestStep : 0) : (are_alike ? kWidestStart : kWidestUnlikeStart);
  if (other && other != state.offset && std::abs(time_of(track, timestamp + *other) - expected) < widest) {
    state.offset = other;
  } else {
    const auto ahead = static_cast<double>(expected - time_of(track, state.source));
    state.offset = state.source + std::llround(ahead / scale_of(track)) - timestamp;
  }
  if (!state.follower)
    state.follower.emplace(track == kVideo ? kVideoRules : kAudioRules, timestamp + *state.offset);
}

void LiveClock::measure(const PacketTimes& packet, std::int64_t source) {
  TrackState& state = tracks_.at(packet.track);
  const ClockReading reading{static_cast<double>(source), static_cast<double>(packet.arrival)};
  const double scale = scale_of(packet.track);
  if (const auto best = state.promptest;
      !best || reading.reference - best->reference < (reading.source - best->source) * scale)
    state.promptest = reading;
  if (packet.track == kVideo) {
    ++interval_.frames;
    interval_.longest_frame = std::max(interval_.longest_frame, source - state.source);
  } else {
    const auto step = static_cast<double>(source - state.source);
    counts_samples_ = counts_its_samples(step, packet.duration);
  }
}

/// The network delays both tracks alike, so the audio is read against the video and not against our clock.
void LiveClock::read_clocks(std::int64_t arrival) {
  const Interval interval = std::exchange(interval_, {.start = arrival});
  TrackState& video = tracks_[kVideo];
  TrackState& audio = tracks_[kAudio];
  const auto seen = std::exchange(video.promptest, {});
  const auto heard = std::exchange(audio.promptest, {});
  if (!seen || interval.frames > kMostFramesInInterval) return;
  // A demuxer may hold each frame until the next one begins.
  const auto slack = static_cast<double>(interval.longest_frame) * scale_of(kVideo);
  if (heard) {
    // The trend is the more exact, but it takes some seconds to learn of a large change.
    const double trend = video.follower->trend();
    const double recent = video.follower->recent_trend();
    const double scale = std::abs(std::log2(recent / trend)) > 0.5 ? recent : trend;
    audio.follower->observe({heard->source, seen->source + (heard->reference - seen->reference) / scale},
                            static_cast<double>(audio.source), {slack, {}, trend});
  }
  const bool is_heard = audio.follower && audio.arrival > video.arrival - kWidestStart && counts_samples_;
  const auto third_clock_slope = is_heard ? std::optional(1 / audio.follower->recent_trend()) : std::nullopt;
  video.follower->observe(*seen, static_cast<double>(video.source), {slack, third_clock_slope});
}

void LiveClock::note_delay(std::int64_t delay, std::int64_t arrival) {
  if (arrival >= window_end_) {
    delays_ = {delays_[1], kForever};
    window_end_ = arrival + kWindow;
  }
  delays_[1] = std::min(delays_[1], delay);
  least_delay_ = std::min(delays_[0], delays_[1]);
}

}  // namespace vpipe::io
