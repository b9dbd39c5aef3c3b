#include "io/mux/text_track.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace vpipe::io {
namespace {

class TextTrack final : public TrackWriter {
 public:
  TextTrack(Owned<AVCodecContext> decoder, Owned<AVCodecContext> encoder)
      : decoder_(std::move(decoder)), encoder_(std::move(encoder)) {}

  void describe(AVCodecParameters& parameters) const override {
    check(avcodec_parameters_from_context(&parameters, encoder_.get()), "cannot convert subtitles");
  }

  bool write(AVPacket& packet, const Emit& emit) override {
    AVSubtitle subtitle{};
    int decoded = 0;
    if (avcodec_decode_subtitle2(decoder_.get(), &subtitle, &decoded, &packet) < 0) return false;
    const Owned<AVSubtitle> owner(&subtitle);
    const std::int64_t end = packet.pts + packet.duration;
    if (decoded == 0 || subtitle.num_rects == 0 || end < 0) return true;

    const auto converted = own(av_packet_alloc());
    check(av_new_packet(converted.get(), kMostBytes), "cannot convert subtitles");
    subtitle.start_display_time = 0;
    const int size = avcodec_encode_subtitle(encoder_.get(), converted->data, converted->size, &subtitle);
    if (size <= 0) return size == 0;
    av_shrink_packet(converted.get(), size);
    converted->pts = converted->dts = std::max<std::int64_t>(packet.pts, 0);
    converted->duration = end - converted->pts;
    emit(*converted);
    return true;
  }

 private:
  static constexpr int kMostBytes = 1 << 16;  // MP4 gives a subtitle's length 16 bits.

  Owned<AVCodecContext> decoder_;
  Owned<AVCodecContext> encoder_;
};

}  // namespace

std::unique_ptr<TrackWriter> open_text_track(const Track& track, AVCodecID codec) {
  const AVCodec* encoding = avcodec_find_encoder(codec);
  auto decoder = open_track_decoder(track);
  if (encoding == nullptr || !decoder) return nullptr;
  auto encoder = own(avcodec_alloc_context3(encoding));
  encoder->time_base = kMicroseconds;
  if (decoder->subtitle_header != nullptr) {  // The styles, as text.
    encoder->subtitle_header = reinterpret_cast<std::uint8_t*>(
        av_strndup(reinterpret_cast<const char*>(decoder->subtitle_header), decoder->subtitle_header_size));
    encoder->subtitle_header_size = decoder->subtitle_header_size;
  }
  if (avcodec_open2(encoder.get(), encoding, nullptr) < 0) return nullptr;
  return std::make_unique<TextTrack>(std::move(decoder), std::move(encoder));
}

}  // namespace vpipe::io
