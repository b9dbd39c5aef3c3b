#include "io/codec/reconstructor.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kFailure = "cannot decode the encoder's output";

}  // namespace

Reconstructor::Reconstructor() {
  const AVCodec* codec = avcodec_find_decoder(kOutputCodec);
  if (codec == nullptr) throw Error("statistics and reconstruction need an FFmpeg with an H.264 decoder");
  context_ = own(avcodec_alloc_context3(codec));
  // With frame threads, FFmpeg can export a picture's QPs while another thread is still decoding it.
  context_->thread_count = 1;
  context_->export_side_data |= AV_CODEC_EXPORT_DATA_VIDEO_ENC_PARAMS;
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

std::optional<int> mean_qp(const AVFrame& picture) {
  const AVFrameSideData* data = av_frame_get_side_data(&picture, AV_FRAME_DATA_VIDEO_ENC_PARAMS);
  if (data == nullptr) return std::nullopt;
  auto* parameters = reinterpret_cast<AVVideoEncParams*>(data->data);
  double deltas = 0;
  for (unsigned i = 0; i < parameters->nb_blocks; ++i)
    deltas += av_video_enc_params_block(parameters, i)->delta_qp;
  return parameters->qp + static_cast<int>(std::lround(deltas / std::max(parameters->nb_blocks, 1U)));
}

}  // namespace vpipe::io
