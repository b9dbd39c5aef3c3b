#include "io/decode/stills_decoder.hpp"

#include <algorithm>
#include <utility>

#include "io/log.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr int kMostStillThreads = 16;
/// Of the stills that are being decoded: eight photographs of 24 megapixels.
constexpr std::size_t kMostPixelsAtOnce = 200'000'000;
constexpr int kMostDamagedStillsNamed = 8;

struct Signature {
  std::size_t at;
  std::string_view bytes;
  AVCodecID codec;
};

constexpr Signature kSignatures[] = {{0, "\x89PNG", AV_CODEC_ID_PNG}, {0, "\xff\xd8\xff", AV_CODEC_ID_MJPEG},
                                     {8, "WEBP", AV_CODEC_ID_WEBP},   {0, "GIF8", AV_CODEC_ID_GIF},
                                     {0, "II*", AV_CODEC_ID_TIFF},    {0, {"MM\0*", 4}, AV_CODEC_ID_TIFF},
                                     {0, "v/1\1", AV_CODEC_ID_EXR},   {0, "SDPX", AV_CODEC_ID_DPX},
                                     {0, "XPDS", AV_CODEC_ID_DPX}};

}  // namespace

AVCodecID codec_of_still(const std::string& path, std::string_view head) {
  for (const auto& [at, bytes, codec] : kSignatures) {
    if (head.size() > at && head.substr(at).starts_with(bytes)) return codec;
  }
  // FFmpeg tells what an extension stands for only through its muxer of images.
  auto* images = av_guess_format("image2", nullptr, nullptr);
  const AVCodecID codec = images != nullptr
                              ? av_guess_codec(images, nullptr, path.c_str(), nullptr, AVMEDIA_TYPE_VIDEO)
                              : AV_CODEC_ID_NONE;
  if (codec == AV_CODEC_ID_NONE) throw Error(path + " is not a still that FFmpeg can read");
  return codec;
}

StillsDecoder::StillsDecoder(const CodedVideo& video, const std::vector<std::string>& paths, int threads)
    : Decoder(video),
      paths_(paths),
      threads_(std::clamp(threads > 0 ? threads : av_cpu_count(), 2, kMostStillThreads)) {}

void StillsDecoder::send(const AVPacket& packet) {
  busy_.push_back(
      std::async(std::launch::async, decode, paths_.at(packet.pts), own(av_packet_clone(&packet))));
}

/// Each has a new decoder, since a used one would give it the colour tags and pixel aspect of an earlier
/// still.
StillsDecoder::Still StillsDecoder::decode(const std::string& path, Owned<AVPacket> packet) {
  const CodedVideo video{path, own(avcodec_parameters_alloc()), kMicroseconds};
  video.parameters->codec_type = AVMEDIA_TYPE_VIDEO;
  video.parameters->codec_id =
      codec_of_still(path, {reinterpret_cast<const char*>(packet->data), bytes_of(*packet).size()});
  Decoder decoder(video, 1);
  auto frame = own(av_frame_alloc());
  decoder.send(*packet);
  const bool is_decoded = decoder.receive(*frame);
  return {path, std::move(frame), !is_decoded || decoder.take_errors() > 0};
}

bool StillsDecoder::receive(AVFrame& frame) {
  while (!busy_.empty() && (is_draining_ || busy_.size() >= at_once_)) {
    auto oldest = std::move(busy_.front());
    busy_.pop_front();
    const Still still = oldest.get();
    if (still.is_damaged) report_damage(still);
    if (still.frame->buf[0] == nullptr) continue;
    av_frame_unref(&frame);
    av_frame_move_ref(&frame, still.frame.get());
    at_once_ = std::clamp<std::size_t>(kMostPixelsAtOnce / frame.width / frame.height, 1, threads_);
    return true;
  }
  is_draining_ = false;
  return false;
}

void StillsDecoder::report_damage(const Still& still) {
  count_damage();
  if (++damaged_ > kMostDamagedStillsNamed) return;
  log_warning(still.path +
              (still.frame->buf[0] != nullptr ? " is damaged" : " cannot be decoded, so it is left out"));
}

}  // namespace vpipe::io
