#include "read/alpha_track.hpp"

#include <algorithm>
#include <string_view>

#include "log.hpp"

namespace vpipe::io {
namespace {

bool is_heif(const AVFormatContext& input) {
  const AVDictionaryEntry* tag = av_dict_get(input.metadata, "compatible_brands", nullptr, 0);
  const std::string_view brands = tag != nullptr ? tag->value : "";
  return av_match_name("mov", input.iformat->name) != 0 &&
         (brands.find("mif1") != std::string_view::npos || brands.find("msf1") != std::string_view::npos);
}

/// Depth and gain maps are second videos too. Only a URN among the first boxes says that one is alpha.
bool names_alpha(AVIOContext& bytes) {
  if (bytes.seekable == 0) return false;
  std::string head(1 << 16, '\0');
  const std::int64_t position = avio_tell(&bytes);
  if (avio_seek(&bytes, 0, SEEK_SET) == 0)
    avio_read(&bytes, reinterpret_cast<unsigned char*>(head.data()), static_cast<int>(head.size()));
  avio_seek(&bytes, position, SEEK_SET);
  return head.find("urn:mpeg:mpegB:cicp:systems:auxiliary:alpha") != std::string::npos ||
         head.find("urn:mpeg:hevc:2015:auxid:1") != std::string::npos;
}

/// The tiles of a grid are alike too, but they depend on it.
bool are_twins(const AVStream& a, const AVStream& b) {
  return &a != &b && a.codecpar->codec_id == b.codecpar->codec_id && a.codecpar->width == b.codecpar->width &&
         a.codecpar->height == b.codecpar->height && a.nb_frames == b.nb_frames &&
         ((a.disposition | b.disposition) & AV_DISPOSITION_DEPENDENT) == 0;
}

Owned<AVPacket> pop(std::deque<Owned<AVPacket>>& packets) {
  Owned<AVPacket> first = std::move(packets.front());
  packets.pop_front();
  return first;
}

}  // namespace

std::unique_ptr<AlphaTrack> AlphaTrack::find(AVFormatContext& input, AVStream& video,
                                             const std::string& name) {
  if (!is_heif(input)) return nullptr;
  const bool has_alpha = names_alpha(*input.pb);
  // A pipe cannot be searched, but only stills have gain maps.
  const bool may_have_alpha = has_alpha || (input.pb->seekable == 0 && video.nb_frames > 1);
  for (AVStream* twin : std::span(input.streams, input.nb_streams)) {
    if (!may_have_alpha || !are_twins(video, *twin)) continue;
    // FFmpeg takes the larger for the best, but the colours come first.
    return video.index < twin->index ? std::make_unique<AlphaTrack>(input, video, *twin)
                                     : std::make_unique<AlphaTrack>(input, *twin, video);
  }
  if (has_alpha)
    log_warning(name +
                ": its transparency is left out, since this FFmpeg does not give it; save it as a PNG");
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
