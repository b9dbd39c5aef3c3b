#include "io/read/alpha_track.hpp"

#include "io/log.hpp"

namespace vpipe::io {
namespace {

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
  for (AVStream* twin : std::span(input.streams, input.nb_streams)) {
    if (!are_twins(video, *twin)) continue;
    // FFmpeg takes the larger for the best, but the colours come first.
    return video.index < twin->index ? std::make_unique<AlphaTrack>(input, video, *twin)
                                     : std::make_unique<AlphaTrack>(input, *twin, video);
  }
  log_warning(name + ": its transparency is left out, since this FFmpeg does not give it; save it as a PNG");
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
