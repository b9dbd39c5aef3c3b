#include "capture/live_clock.hpp"

#include <algorithm>
#include <cstdlib>

#include "live/packet_queue.hpp"

namespace vpipe::io {
namespace {

/// A smaller change is jitter, or reordered frames. It costs a short pause or a short hurry.
constexpr std::int64_t kSmallestStep = 400 * kMillisecond;
constexpr int kMostReordered = 8;
/// How far apart two tracks' packets of one moment may come: at the start, and at a step.
constexpr std::int64_t kWidestStart = 3 * kSecond;
constexpr std::int64_t kWidestStep = kSecond;
/// Longer than the bursts of a bad network, and short enough to forget a source that stood still.
constexpr std::int64_t kWindow = 5 * kSecond;

}  // namespace

void LiveClock::restart(std::int64_t period) {
  period_ = period;
  lanes_ = {};
  delays_ = {kForever, kForever};
}

bool LiveClock::steps(const Lane& lane, std::int64_t timestamp, std::int64_t arrival) const {
  const std::int64_t limit = std::max(kSmallestStep, kMostReordered * period_);
  const std::int64_t time = timestamp + *lane.offset;
  // After frames that were lost the time leaps too, but not into the future.
  return time < lane.time - limit || (time > lane.time + limit && capture_of(time) > arrival + limit);
}

std::int64_t LiveClock::offset_for(int track, std::int64_t timestamp, std::int64_t arrival) {
  Lane& lane = lanes_.at(track);
  if (!lane.offset || steps(lane, timestamp, arrival)) {
    const auto before = lane.offset ? lane : latest_;
    const std::int64_t expected = before ? before->time + std::max(period_, arrival - before->arrival) : 0;
    const auto other = lanes_.at(1 - track).offset;
    const bool follows = other && other != lane.offset &&
                         std::abs(timestamp + *other - expected) < (lane.offset ? kWidestStep : kWidestStart);
    lane.offset = follows ? *other : expected - timestamp;
  }
  lane.time = timestamp + *lane.offset;
  lane.arrival = arrival;
  if (!latest_ || lane.time > latest_->time) latest_ = lane;
  if (track == kVideo || !lanes_[kVideo].offset) note_delay(arrival - lane.time, arrival);
  return *lane.offset;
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
