#include "io/demux/late_audio.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "io/extras/extras.hpp"

namespace vpipe::io {
namespace {

/// Returns null if this FFmpeg cannot decode it.
Owned<AVCodecContext> open_trial_decoder(const AVCodecParameters& parameters) {
  const AVCodec* codec = avcodec_find_decoder(parameters.codec_id);
  if (codec == nullptr) return nullptr;
  auto decoder = own(avcodec_alloc_context3(codec));
  if (avcodec_parameters_to_context(decoder.get(), &parameters) < 0) return nullptr;
  return avcodec_open2(decoder.get(), codec, nullptr) >= 0 ? std::move(decoder) : nullptr;
}

}  // namespace

bool may_have_late_audio(const AVFormatContext& input) {
  const std::span streams(input.streams, input.nb_streams);
  const auto is_audio = [](const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
  };
  const auto is_unknown = [](const AVStream* stream) {
    return is_undescribed_audio(*stream->codecpar) && can_decode(*stream->codecpar);
  };
  return std::ranges::any_of(streams, is_unknown) ||
         (av_match_name(input.iformat->name, "flv,mpeg") != 0 && std::ranges::none_of(streams, is_audio));
}

void find_late_audio(AVFormatContext& input) {
  std::map<int, Owned<AVCodecContext>> decoders;
  const auto frame = own(av_frame_alloc());
  for (const auto packet = own(av_packet_alloc()); may_have_late_audio(input);
       av_packet_unref(packet.get())) {
    if (av_read_frame(&input, packet.get()) < 0) return;
    AVCodecParameters& parameters = *input.streams[packet->stream_index]->codecpar;
    if (parameters.codec_type != AVMEDIA_TYPE_AUDIO) continue;
    auto& decoder = decoders[packet->stream_index];
    if (!decoder) decoder = open_trial_decoder(parameters);
    if (decoder && avcodec_send_packet(decoder.get(), packet.get()) >= 0 &&
        avcodec_receive_frame(decoder.get(), frame.get()) >= 0)
      avcodec_parameters_from_context(&parameters, decoder.get());
  }
}

}  // namespace vpipe::io
