#include "io/sync/speed_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/live/packet_queue.hpp"

namespace vpipe::io {
namespace {

constexpr std::int64_t kProbeTime = 2 * kSecond;
/// A camera with a very low frame rate has longer, to show this many frames.
constexpr std::int64_t kLongestProbeTime = 6 * kSecond;
constexpr std::size_t kFewestArrivals = 4;
/// Packets that come within one such slot have come together.
constexpr std::int64_t kArrivalSlot = 20 * kMillisecond;
/// A track keeps time if it does so over any one stretch of this length. Sender reports make even a wrong
/// clock right over a longer one.
constexpr std::int64_t kShortestStretch = 150 * kMillisecond;
constexpr std::int64_t kLongestStretch = 600 * kMillisecond;
/// A smaller error is left to `ClockFollower`.
constexpr double kGrossError = 0.2;
/// No link clears a backlog at a steady rate of more than this, or starves at less than its inverse.
constexpr double kMostLinkSpeed = 4;
/// How far arrivals may scatter round a line: if no link could explain its slope, and if one could.
constexpr double kLooseScatter = 150e3;
constexpr double kTightScatter = 25e3;
/// Frames that come faster are a file's, from a sender that does not pace them.
constexpr double kFastestCamera = 250;

double snap_to_whole(double value) {
  return std::abs(value / std::round(value) - 1) < 0.02 ? std::round(value) : value;
}

/// A wrong unit is mostly a whole multiple of the right one, or else microseconds in place of 90 kHz.
double snap_to_unit(double times) {
  constexpr double kMicrosecondsInTick = 1e6 / 90e3;
  return std::abs(times / kMicrosecondsInTick - 1) < 0.02 ? kMicrosecondsInTick : snap_to_whole(times);
}

bool is_near(double a, double b) {
  return std::abs(a / b - 1) < kGrossError;
}

}  // namespace

bool counts_its_samples(double step, std::int64_t duration) {
  return duration == 0 || is_near(step, static_cast<double>(duration));
}

bool SpeedProbe::add(const PacketTimes& packet) {
  TrackState& state = tracks_.at(packet.track);
  // The very first packet has waited while the source was opened, for a time that nobody knows.
  if (order_.size() == 1) began_ = packet.arrival;
  if (state.packets.size() > 1 &&
      state.packets.back().arrival / kArrivalSlot != packet.arrival / kArrivalSlot) {
    state.freshest.push_back(state.packets.size() - 1);
    look_for_real_time(state);
  }
  state.packets.push_back(packet);
  order_.push_back(packet.track);
  is_complete_ =
      began_ && packet.arrival - *began_ >=
                    (tracks_[kVideo].freshest.size() < kFewestArrivals ? kLongestProbeTime : kProbeTime);
  const TrackState& audio = tracks_[kAudio];
  return !is_complete_ && !(tracks_[kVideo].keeps_time && (audio.keeps_time || audio.packets.empty()));
}

void SpeedProbe::look_for_real_time(TrackState& state) {
  const PacketTimes& last = state.packets.back();
  for (const std::size_t index : state.freshest) {
    const std::int64_t passed = last.arrival - state.packets[index].arrival;
    const std::int64_t stated = last.timestamp - state.packets[index].timestamp;
    state.keeps_time |= passed >= kShortestStretch &&
                        (passed <= kLongestStretch || index + 2 == state.packets.size()) &&
                        is_near(static_cast<double>(stated), static_cast<double>(passed));
  }
}

/// Returns the steps from each packet's timestamp to the next, without the leaps that sender reports cause.
std::vector<double> SpeedProbe::steps_of(const TrackState& state) {
  constexpr double kLeap = 4;
  std::vector<double> steps;
  std::vector<double> sizes;
  for (std::size_t i = 1; i < state.packets.size(); ++i) {
    steps.push_back(static_cast<double>(state.packets[i].timestamp - state.packets[i - 1].timestamp));
    sizes.push_back(std::abs(steps.back()));
  }
  if (steps.empty()) return steps;
  const double usual = quantile(std::move(sizes), 0.5);
  std::ranges::replace_if(
      steps, [&](double step) { return std::abs(step) > kLeap * usual; }, usual);
  return steps;
}

LineFit SpeedProbe::fit(const TrackState& state) {
  if (state.freshest.size() < kFewestArrivals) return {};
  std::vector<double> progress = steps_of(state);
  std::partial_sum(progress.begin(), progress.end(), progress.begin());
  std::vector<ClockReading> readings;
  for (const std::size_t index : state.freshest)
    readings.push_back({progress[index - 1], static_cast<double>(state.packets[index].arrival)});
  return fit_line(readings);
}

SpeedProbe::Result SpeedProbe::result() const {
  if (!is_complete_) return {};
  const std::array fits{fit(tracks_[kVideo]), fit(tracks_[kAudio])};
  const TrackState& audio = tracks_[kAudio];
  const bool has_audio = audio.packets.size() > 1;
  const bool are_alike = has_audio && is_near(fits[kVideo].slope, fits[kAudio].slope);
  const double audio_step = has_audio ? quantile(steps_of(audio), 0.5) : 0;
  const std::int64_t audio_duration = has_audio ? audio.packets.back().duration : 0;
  const bool is_corroborated = are_alike && counts_its_samples(audio_step, audio_duration);
  Result result;
  if (audio_step > 0 && !counts_its_samples(audio_step, audio_duration))
    result.audio_stamp_speed = audio_step / static_cast<double>(audio_duration);
  for (const int track : {kVideo, kAudio}) {
    const double slope = fits.at(track).slope;
    const bool is_extreme = std::max(slope, 1 / slope) > kMostLinkSpeed;
    if (tracks_.at(track).keeps_time || is_near(slope, 1) || (is_corroborated && !is_extreme)) continue;
    if (fits.at(track).scatter > (is_extreme || has_audio ? kLooseScatter : kTightScatter)) continue;
    result.scales.at(track) = slope > 1 ? snap_to_unit(slope) : 1 / snap_to_unit(1 / slope);
  }
  if (result.scales[kVideo] == 1) return result;
  if (are_alike) result.scales[kAudio] = result.scales[kVideo];
  const std::vector<double> steps = steps_of(tracks_[kVideo]);
  const double sum =
      std::accumulate(steps.begin() + 1, steps.end(), 0.0);  // FFmpeg's RTP may repeat the first.
  result.frame_rate =
      snap_to_whole(kSecond * static_cast<double>(steps.size() - 1) / (sum * result.scales[kVideo]));
  return *result.frame_rate > 0 && *result.frame_rate <= kFastestCamera ? result : Result{};
}

std::vector<std::int64_t> SpeedProbe::prompt_arrivals(const ClockScales& scales) const {
  std::array steps{steps_of(tracks_[kVideo]), steps_of(tracks_[kAudio])};
  std::array left{tracks_[kVideo].packets.size(), tracks_[kAudio].packets.size()};
  std::array slopes = scales;
  for (const int track : {kVideo, kAudio}) {  // A slighter drift must stay to be seen.
    if (const double slope = fit(tracks_.at(track)).slope; is_near(slope, scales.at(track)))
      slopes.at(track) = slope;
  }
  std::array latest{kForever, kForever};
  std::vector<std::int64_t> arrivals(order_.size());
  for (std::size_t i = order_.size(); i-- > 0;) {
    const int track = order_[i];
    const std::size_t index = --left.at(track);
    arrivals[i] = std::min(tracks_.at(track).packets[index].arrival, latest.at(track));
    if (index > 0)
      latest.at(track) = arrivals[i] - std::llround(steps.at(track)[index - 1] * slopes.at(track));
  }
  return arrivals;
}

}  // namespace vpipe::io
