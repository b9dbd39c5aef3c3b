#include "io/write/cutter.hpp"

#include <algorithm>
#include <utility>

#include "io/base/time.hpp"
#include "io/mux/video_track.hpp"
#include "io/write/segments.hpp"

namespace vpipe::io {
namespace {

constexpr double kUsualShortestSceneS = 1;
constexpr double kUsualLongestSceneS = 60;

}  // namespace

/// A default gives way to a bound that was stated. Both allow for the rounding of timestamps.
ClipLengths lengths_of(const Clips& clips) {
  const double shortest = clips.shortest_s.value_or(
      clips.length_s ? 0 : std::min(kUsualShortestSceneS, clips.longest_s.value_or(INFINITY)));
  const double longest =
      clips.longest_s.value_or(clips.length_s ? INFINITY : std::max(kUsualLongestSceneS, 2 * shortest));
  return {std::max<std::int64_t>(to_microseconds(shortest) - kMillisecond, 0),
          to_microseconds(longest) + kMillisecond};
}

void validate(const WriterOptions& options) {
  if (options.segment_s) std::ignore = segment_length_of(*options.segment_s);
  if (!options.clips) return;
  if (options.segment_s) throw UsageError("`clips` and `segment_s` both cut the video: give only one");
  // These are written so that NaN fails.
  const auto& [length, shortest, longest] = *options.clips;
  if (!(length.value_or(1) >= kShortestSegmentS))
    throw UsageError("`clips` must be at least 0.1 seconds long");
  if (!(longest.value_or(1) >= kShortestSegmentS))
    throw UsageError("`max_clip` must be at least 0.1 seconds");
  if (!(shortest.value_or(0) >= 0)) throw UsageError("`min_clip` must be 0 seconds or more");
  if (shortest.value_or(0) > longest.value_or(INFINITY))
    throw UsageError("`min_clip` cannot be above `max_clip`");
  if (length && (*length < shortest.value_or(0) || *length > longest.value_or(INFINITY)))
    throw UsageError("the length of `clips` must lie between `min_clip` and `max_clip`");
}

bool Cutter::is_cut(const Packet& packet) {
  // A small VBV buffer may put off the IDR picture that was asked for.
  owes_cut_ |= packet.stats.starts_clip;
  if (!packet.keyframe || parameter_sets(packet.data, codec_).empty()) return false;
  if (!length_) return std::exchange(owes_cut_, false) && start_;
  const std::int64_t segment = segment_of(packet.pts, *length_);
  const bool starts = segment_ && segment > *segment_;
  if (starts || !segment_) segment_ = segment;
  return starts;
}

/// After a pause in the video, a clip may begin just before the next span does.
bool Cutter::runs_on(const Packet& key) const {
  if (!length_ || held_.empty()) return false;
  const std::int64_t start = held_.front().packet.pts;
  return key.pts - start < bounds_.shortest &&
         (segment_of(key.pts, *length_) + 1) * *length_ - start <= bounds_.longest;
}

void Cutter::write(const Packet& packet) {
  const bool cuts = is_cut(packet) && !runs_on(packet);
  if (!start_) start_ = packet.pts;
  end_ = std::max(end_, packet.pts + packet.duration);
  if (cuts) release(true);
  if (bounds_.shortest == 0 || (!cuts && held_.empty())) return emit_(packet, cuts);
  Held& held = held_.emplace_back(Held{packet, {packet.data.begin(), packet.data.end()}});
  held.packet.data = held.bytes;
  if (end_ - held_.front().packet.pts >= bounds_.shortest) release(true);
}

void Cutter::finish() {
  release(end_ - start_.value_or(0) > bounds_.longest);
}

void Cutter::release(bool cuts) {
  if (cuts && !held_.empty()) start_ = held_.front().packet.pts;
  for (; !held_.empty(); held_.pop_front()) emit_(held_.front().packet, std::exchange(cuts, false));
}

}  // namespace vpipe::io
