#include "io/codec/reconstructor.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vpipe/error.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kFailure = "cannot decode the encoder's output";

}  // namespace

Reconstructor::Reconstructor(const VideoFormat& format, Standard codec)
    : neutral_chroma_(format.grey ? std::size_t{1} * format.width * format.height / 4 : 0,
                      format.bit_depth == 8 ? 0x8080 : 1 << (format.bit_depth - 1)),
      neutral_pitch_(format.width) {
  const AVCodec* decoder = avcodec_find_decoder(codec_id_of(codec));
  if (decoder == nullptr)
    throw Error("statistics and reconstruction need an FFmpeg with an " + title_of(codec) + " decoder");
  context_ = own(avcodec_alloc_context3(decoder));
  // With frame threads, FFmpeg can export a picture's QPs while another thread is still decoding it.
  context_->thread_count = 1;
  context_->export_side_data |= AV_CODEC_EXPORT_DATA_VIDEO_ENC_PARAMS;
  check(avcodec_open2(context_.get(), decoder, nullptr), kFailure);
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

Picture Reconstructor::planes_of(const AVFrame& picture) const {
  Picture planes = picture_of(picture);
  if (!neutral_chroma_.empty())
    planes[1] = planes[2] = {reinterpret_cast<const std::uint8_t*>(neutral_chroma_.data()), neutral_pitch_};
  return planes;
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
