#include "io/decode/stills_decoder.hpp"

#include <algorithm>
#include <utility>

#include "io/base/notes.hpp"
#include "io/demux/still_files.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr int kMostStillThreads = 16;
/// The stills that are being decoded may have this many pixels together, which is eight photographs of 24
/// megapixels.
constexpr std::size_t kMostPixelsAtOnce = 200'000'000;
constexpr int kMostDamagedStillsNamed = 8;

}  // namespace

StillsDecoder::StillsDecoder(const CodedVideo& video, const std::vector<std::string>& paths, int threads)
    : Decoder(video),
      paths_(paths),
      threads_(std::clamp(threads > 0 ? threads : av_cpu_count(), 2, kMostStillThreads)) {}

void StillsDecoder::send(const AVPacket& packet) {
  busy_.push_back(
      std::async(std::launch::async, decode, paths_.at(packet.pts), own(av_packet_clone(&packet))));
}

/// Each still gets a new decoder, since a used one would give it the colour tags and pixel aspect of an
/// earlier still.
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
  note_loss("{}{}", still.path,
            still.frame->buf[0] != nullptr ? " is damaged" : " cannot be decoded, so it is left out");
}

}  // namespace vpipe::io
