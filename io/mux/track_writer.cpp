#include "io/mux/track_writer.hpp"

#include "io/base/notes.hpp"

namespace vpipe::io {

void log_damage(const std::string& input, const Track& track) {
  note_loss("{}: {} is damaged; carrying on with the rest of it", input, track.description);
}

Owned<AVCodecContext> open_track_decoder(const Track& track) {
  const AVCodec* codec = avcodec_find_decoder(track.parameters->codec_id);
  if (codec == nullptr) return nullptr;
  auto decoder = own(avcodec_alloc_context3(codec));
  decoder->pkt_timebase = kMicroseconds;
  if (avcodec_parameters_to_context(decoder.get(), track.parameters.get()) < 0) return nullptr;
  return avcodec_open2(decoder.get(), codec, nullptr) >= 0 ? std::move(decoder) : nullptr;
}

}  // namespace vpipe::io
