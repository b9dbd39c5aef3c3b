#include "io/demux/heif.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "io/base/notes.hpp"

namespace vpipe::io {
namespace {

/// The tiles of a grid are alike too, but they depend on it.
bool are_a_pair(const AVStream& a, const AVStream& b) {
  return &a != &b && a.codecpar->codec_id == b.codecpar->codec_id && a.codecpar->width == b.codecpar->width &&
         a.codecpar->height == b.codecpar->height && a.nb_frames == b.nb_frames &&
         ((a.disposition | b.disposition) & AV_DISPOSITION_DEPENDENT) == 0;
}

Owned<AVPacket> pop(std::deque<Owned<AVPacket>>& packets) {
  Owned<AVPacket> first = std::move(packets.front());
  packets.pop_front();
  return first;
}

bool has_brand(const AVFormatContext& input, std::string_view brand) {
  return av_match_name("mov", input.iformat->name) != 0 &&
         tag_of(input.metadata, "compatible_brands").find(brand) != std::string::npos;
}

std::ptrdiff_t moving_tracks(const AVFormatContext& input) {
  return std::ranges::count_if(std::span(input.streams, input.nb_streams), [](const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && stream->nb_frames > 1;
  });
}

/// The result is empty if a pipe has moved on too far.
std::string head_of(AVIOContext& bytes) {
  const std::int64_t position = avio_tell(&bytes);
  if (avio_seek(&bytes, 0, SEEK_SET) != 0) return {};
  std::string head(std::min<std::int64_t>(bytes.seekable != 0 ? INT64_MAX : position, 1 << 16), '\0');
  avio_read(&bytes, reinterpret_cast<unsigned char*>(head.data()), static_cast<int>(head.size()));
  avio_seek(&bytes, position, SEEK_SET);
  return head;
}

}  // namespace

HeifMarks::HeifMarks(AVFormatContext& input) {
  using namespace std::string_view_literals;
  const bool is_sequence = has_brand(input, "msf1");
  if (!is_sequence && !has_brand(input, "mif1")) return;
  const std::string head = head_of(*input.pb);
  const auto has = [&](std::string_view signature) { return head.find(signature) != std::string::npos; };
  // A sequence's header may be too long for a pipe to go back over, but only stills have gain maps.
  has_alpha = has("urn:mpeg:mpegB:cicp:systems:auxiliary:alpha") || has("urn:mpeg:hevc:2015:auxid:1") ||
              (is_sequence && head.empty() && moving_tracks(input) > 1);
  is_premultiplied = has("\0\0\0\x0eprem"sv);
  is_turned = has("\0\0\0\x09imir"sv) || (has("\0\0\0\x09irot"sv) && !has("\0\0\0\x09irot\0"sv));
}

std::unique_ptr<AlphaTrack> AlphaTrack::find(AVFormatContext& input, AVStream& video,
                                             const std::string& name) {
  for (AVStream* other : std::span(input.streams, input.nb_streams)) {
    if (!are_a_pair(video, *other)) continue;
    // FFmpeg takes the larger for the best, but the colours come first.
    return video.index < other->index ? std::make_unique<AlphaTrack>(input, video, *other)
                                      : std::make_unique<AlphaTrack>(input, *other, video);
  }
  note_loss("{}: its transparency is left out, since this FFmpeg does not give it; save it as a PNG", name);
  return nullptr;
}

int AlphaTrack::read(AVPacket& packet) {
  while (colours_.empty() || alphas_.empty()) {
    const int status = av_read_frame(&input_, &packet);
    if (status == AVERROR_EOF && !colours_.empty()) break;
    const bool is_colour = packet.stream_index == colour_.index;
    if (status < 0 || (!is_colour && packet.stream_index != alpha_.index)) return status;
    av_packet_move_ref((is_colour ? colours_ : alphas_).emplace_back(own(av_packet_alloc())).get(), &packet);
  }
  av_packet_move_ref(&packet, pop(colours_).get());
  if (!alphas_.empty()) add_side_data(packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL, bytes_of(*pop(alphas_)));
  return 0;
}

}  // namespace vpipe::io
