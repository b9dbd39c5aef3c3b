#include "io/demux/seek_point.hpp"

#include <algorithm>

#include "io/base/time.hpp"

namespace vpipe::io {
namespace {

/// Reads on to the video's next packet that has a time, and returns that in microseconds.
std::optional<std::int64_t> next_time(AVFormatContext& input, int video, AVPacket& packet) {
  for (av_packet_unref(&packet); av_read_frame(&input, &packet) >= 0; av_packet_unref(&packet)) {
    const std::int64_t time = std::max(packet.pts, packet.dts);
    if (packet.stream_index == video && time != AV_NOPTS_VALUE)
      return av_rescale_q(time, input.streams[video]->time_base, kMicroseconds);
  }
  return std::nullopt;
}

/// A transport stream has no index, and a search by time is lost in one that was joined from several.
bool has_one_clock(AVFormatContext& input, int video, AVPacket& packet) {
  constexpr int kProbes = 64;
  std::int64_t last = INT64_MIN;
  for (int i = 0; i < kProbes; ++i) {
    if (av_seek_frame(&input, -1, avio_size(input.pb) / kProbes * i, AVSEEK_FLAG_BYTE) < 0) return false;
    const std::int64_t time = next_time(input, video, packet).value_or(last);
    if (av_sat_add64(time, kSecond / 2) < last) return false;  // Reordering explains less.
    last = time;
  }
  return true;
}

/// One key frame may not do, since it may be a recovery point whose pictures are whole only at the next.
bool key_frames_follow(AVFormatContext& input, int video, std::int64_t latest, AVPacket& packet) {
  int keys = 0;
  for (auto time = next_time(input, video, packet); time && *time <= latest;
       time = next_time(input, video, packet)) {
    // The key frame of an edit is hidden, and its time lies in the edit before.
    if ((packet.flags & AV_PKT_FLAG_DISCARD) != 0 && keys == 0) return false;
    if ((packet.flags & AV_PKT_FLAG_KEY) != 0 && ++keys == 2) return true;
  }
  return false;
}

}  // namespace

std::optional<std::int64_t> find_seek_point(AVFormatContext& input, int video, std::int64_t first,
                                            std::int64_t latest) {
  if (video >= static_cast<int>(input.nb_streams)) return std::nullopt;
  const auto packet = own(av_packet_alloc());
  const bool may_jump = (input.iformat->flags & AVFMT_TS_DISCONT) != 0;
  if (may_jump && !has_one_clock(input, video, *packet)) return std::nullopt;
  for (std::int64_t margin = 0; latest - margin > first; margin = 4 * margin + kSecond) {
    const std::int64_t place = av_rescale_q(latest - margin, kMicroseconds, input.streams[video]->time_base);
    if (av_seek_frame(&input, video, place, AVSEEK_FLAG_BACKWARD) >= 0 &&
        key_frames_follow(input, video, latest, *packet))
      return place;
  }
  return std::nullopt;
}

}  // namespace vpipe::io
