#include "io/demux/concat_members.hpp"

extern "C" {
#include <libavutil/display.h>
}

#include <cstdlib>
#include <filesystem>

#include "io/files/still_names.hpp"

namespace vpipe::io {
namespace {

std::string member_tag(const AVPacket& packet, const char* key) {
  const auto bytes = side_data_bytes(packet, AV_PKT_DATA_STRINGS_METADATA);
  Dictionary tags;
  av_packet_unpack_dictionary(bytes.data(), static_cast<int>(bytes.size()), tags.address());
  return tag_of(*tags.address(), key);
}

/// The result is empty if it has none.
std::vector<std::uint8_t> display_matrix_of(const std::string& member) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(member, ignored)) return {};
  Dictionary options;
  options.set("format_whitelist", "mov,matroska");
  AVFormatContext* opened = nullptr;
  if (avformat_open_input(&opened, ("file:" + member).c_str(), nullptr, options.address()) < 0) return {};
  const auto movie = own(opened);
  for (const AVStream* stream : std::span(movie->streams, movie->nb_streams)) {
    const auto matrix = side_data_bytes(*stream, AV_PKT_DATA_DISPLAYMATRIX);
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO) return {matrix.begin(), matrix.end()};
  }
  return {};
}

}  // namespace

void ConcatMembers::follow(AVPacket& packet, const AVStream& video) {
  if (std::string start = member_tag(packet, "lavf.concatdec.start_time");
      start != start_ && next_ < members_.size()) {
    start_ = std::move(start);
    is_still_ = looks_like_still(members_[next_]);
    if (auto matrix = display_matrix_of(members_[next_++]); !matrix.empty()) {
      matrix_ = std::move(matrix);
    } else if (!matrix_.empty()) {
      av_display_rotation_set(reinterpret_cast<std::int32_t*>(matrix_.data()), 0);
    }
  }
  if (packet.stream_index != video.index) return;
  if (!matrix_.empty()) add_side_data(packet, AV_PKT_DATA_DISPLAYMATRIX, matrix_);
  if (is_still_) {
    const std::int64_t duration =
        std::strtoll(member_tag(packet, "lavf.concatdec.duration").c_str(), nullptr, 10);
    if (duration > 0) packet.duration = av_rescale_q(duration, kMicroseconds, video.time_base);
  }
}

}  // namespace vpipe::io
