#include "io/demux/stated_length.hpp"

#include <algorithm>
#include <span>

#include "io/base/text.hpp"

namespace vpipe::io {
namespace {

/// Muxers differ in whether a duration covers the last frame or a codec's delay. In microseconds.
constexpr std::int64_t kDurationSlack = 500'000;
/// A file that was written into a pipe has at least this in its header's count of frames.
constexpr std::int64_t kUnknownCount = 1 << 30;

std::span<AVStream*> streams_of(const AVFormatContext& input) {
  return {input.streams, input.nb_streams};
}

std::string ends_at(std::int64_t end, std::int64_t stated) {
  return "it ends at " + seconds_text(end) + " of " + seconds_text(stated);
}

}  // namespace

StatedLength::StatedLength(AVFormatContext& input)
    : input_(input),
      has_index_(is("mov") || (is("avi") && std::ranges::any_of(streams_of(input), [](AVStream* stream) {
                                 return last_index_entry(*stream) != nullptr;
                               }))) {}

bool StatedLength::is(const char* format) const {
  return av_match_name(format, input_.iformat->name) != 0;
}

/// In these containers the stated duration is that of the longest track.
bool StatedLength::states_only_its_duration() const {
  return (is("matroska") || is("flv") || is("asf") || is("mxf") || is("rm") ||
          (is("ivf") && video_->duration < kUnknownCount)) &&
         input_.duration > 0 && input_.duration_estimation_method != AVFMT_DURATION_FROM_BITRATE;
}

void StatedLength::follow(AVStream& video) {
  video_ = &video;
  if (!states_only_its_duration()) return;
  for (AVStream* stream : streams_of(input_)) stream->discard = AVDISCARD_DEFAULT;
}

void StatedLength::count(const AVPacket& packet) {
  const bool is_video = packet.stream_index == video_->index;
  frames_ += is_video ? 1 : 0;
  const std::int64_t time = std::max(packet.pts, packet.dts);
  if (time == AV_NOPTS_VALUE) return;
  const AVStream& stream = *input_.streams[packet.stream_index];
  std::int64_t duration = av_rescale_q(packet.duration, stream.time_base, kMicroseconds);
  const std::int64_t start = av_rescale_q(time, stream.time_base, kMicroseconds);
  if (is_video && duration <= 0 && frames_ > 1)
    duration = start / (frames_ - 1);  // It is taken to last as long as the others on average.
  end_ = std::max(end_, av_sat_add64(start, duration));
  if (is_video) video_end_ = std::max(video_end_, av_sat_add64(start, duration));
}

bool indexes_bytes_past_its_end(const AVFormatContext& input) {
  const std::int64_t size = input.pb != nullptr ? avio_size(input.pb) : 0;
  return size > 0 && std::ranges::any_of(streams_of(input), [&](AVStream* stream) {
           const AVIndexEntry* last = last_index_entry(*stream);
           return last != nullptr && last->pos + last->size > size;
         });
}

/// ASF gives each stream the whole file's duration, to which FFmpeg adds the latest stream's start.
std::int64_t StatedLength::stated_duration() const {
  const bool is_own = is("asf") && video_->duration > 0;
  return is_own ? av_rescale_q(video_->duration, video_->time_base, kMicroseconds) : input_.duration;
}

std::optional<std::string> StatedLength::shortfall() const {
  if (frames_ == 0) return std::nullopt;  // An input without frames fails with a message of its own.
  if (const std::int64_t indexed = index_entries(*video_); has_index_ && has_count_ && frames_ < indexed)
    return "it has " + std::to_string(frames_) + " of the " + std::to_string(indexed) +
           " frames in its index";
  if (has_index_ && indexes_bytes_past_its_end(input_)) return "its index goes on past the end of the file";
  // An AVI's index is at its end, but its header counts the frames.
  if (is("avi") && !has_index_ && video_->nb_frames < kUnknownCount) {
    const std::int64_t stated = av_rescale_q(video_->nb_frames, video_->time_base, kMicroseconds);
    const std::int64_t tick = av_rescale_q(1, video_->time_base, kMicroseconds);
    if (video_end_ + tick + tick / 2 < stated) return ends_at(video_end_, stated);
  }
  if (states_only_its_duration() && end_ + kDurationSlack < stated_duration())
    return ends_at(end_, stated_duration());
  return std::nullopt;
}

}  // namespace vpipe::io
