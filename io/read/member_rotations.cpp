#include "read/member_rotations.hpp"

extern "C" {
#include <libavutil/display.h>
}

#include <filesystem>

namespace vpipe::io {
namespace {

std::string start_of_member(const AVPacket& packet) {
  const auto bytes = side_data_bytes(packet, AV_PKT_DATA_STRINGS_METADATA);
  Dictionary tags;
  av_packet_unpack_dictionary(bytes.data(), static_cast<int>(bytes.size()), tags.address());
  const AVDictionaryEntry* start = av_dict_get(*tags.address(), "lavf.concatdec.start_time", nullptr, 0);
  return start != nullptr ? start->value : "";
}

/// Empty if it has none.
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

void MemberRotations::follow(AVPacket& packet, bool is_video) {
  if (std::string start = start_of_member(packet); start != start_ && next_ < members_.size()) {
    start_ = std::move(start);
    if (auto matrix = display_matrix_of(members_[next_++]); !matrix.empty()) {
      matrix_ = std::move(matrix);
    } else if (!matrix_.empty()) {
      av_display_rotation_set(reinterpret_cast<std::int32_t*>(matrix_.data()), 0);
    }
  }
  if (is_video && !matrix_.empty()) add_side_data(packet, AV_PKT_DATA_DISPLAYMATRIX, matrix_);
}

}  // namespace vpipe::io
