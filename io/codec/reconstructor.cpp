#include "codec/reconstructor.hpp"

#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kFailure = "cannot decode the encoder's output";

}  // namespace

Reconstructor::Reconstructor(bool low_latency) {
  const AVCodec* codec = avcodec_find_decoder(AV_CODEC_ID_H264);
  if (codec == nullptr) throw Error("statistics and reconstruction need an FFmpeg with an H.264 decoder");
  context_ = own(avcodec_alloc_context3(codec));
  context_->thread_count = low_latency ? 1 : 0;
  check(avcodec_open2(context_.get(), codec, nullptr), kFailure);
}

void Reconstructor::send(const AVPacket* packet) {
  check(avcodec_send_packet(context_.get(), packet), kFailure);
  for (;;) {
    auto picture = own(av_frame_alloc());
    const int status = avcodec_receive_frame(context_.get(), picture.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
    check(status, kFailure);
    const std::int64_t pts = picture->pts;
    pictures_.emplace(pts, std::move(picture));
  }
}

Owned<AVFrame> Reconstructor::take(std::int64_t pts) {
  auto node = pictures_.extract(pts);
  return node ? std::move(node.mapped()) : nullptr;
}

}  // namespace vpipe::io
