#include "io/run/thumbnail.hpp"

#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

constexpr int kJpegQuantiser = 3;  // It is on FFmpeg's scale, where 2 is the best and 31 the worst.

void allocate_picture(AVFrame& picture, int width, int height, AVPixelFormat format) {
  av_frame_unref(&picture);
  picture.width = width;
  picture.height = height;
  picture.format = format;
  picture.color_range = AVCOL_RANGE_JPEG;
  check(av_frame_get_buffer(&picture, 0), "cannot make a thumbnail");
}

Owned<AVFrame> as_rgb(const AVFrame& picture) {
  auto rgb = own(av_frame_alloc());
  allocate_picture(*rgb, picture.width, picture.height, AV_PIX_FMT_RGB24);
  const int flags = static_cast<int>(SWS_BICUBIC) | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT;
  const auto scaler = own(sws_getContext(picture.width, picture.height, AV_PIX_FMT_YUVJ420P, picture.width,
                                         picture.height, AV_PIX_FMT_RGB24, flags, nullptr, nullptr, nullptr));
  check(sws_scale(scaler.get(), picture.data, picture.linesize, 0, picture.height, rgb->data, rgb->linesize),
        "cannot make a thumbnail");
  return rgb;
}

Owned<AVPacket> encode_still(AVFrame& picture, AVCodecID id, const std::string& failure) {
  const AVCodec* codec = avcodec_find_encoder(id);
  if (codec == nullptr) throw Error(failure + ": this FFmpeg has no encoder for it");
  const auto encoder = own(avcodec_alloc_context3(codec));
  encoder->width = picture.width;
  encoder->height = picture.height;
  encoder->pix_fmt = static_cast<AVPixelFormat>(picture.format);
  encoder->color_range = AVCOL_RANGE_JPEG;
  encoder->time_base = {1, 1};
  encoder->flags |= AV_CODEC_FLAG_QSCALE | AV_CODEC_FLAG_BITEXACT;
  encoder->global_quality = picture.quality = kJpegQuantiser * FF_QP2LAMBDA;
  auto packet = own(av_packet_alloc());
  check(avcodec_open2(encoder.get(), codec, nullptr), failure);
  check(avcodec_send_frame(encoder.get(), &picture), failure);
  check(avcodec_send_frame(encoder.get(), nullptr), failure);
  check(avcodec_receive_packet(encoder.get(), packet.get()), failure);
  return packet;
}

}  // namespace

void require_thumbnail_name(const std::string& path) {
  if (av_match_ext(path.c_str(), "jpg,jpeg,png") == 0)
    throw UsageError("the name of a `thumbnail` ends in .jpg or .png, and " + path + " does not");
}

Thumbnail::Thumbnail(const std::string& path) : path_(path), file_(path) {
  require_thumbnail_name(path);
}

/// The first frame serves if the video ends sooner than it was expected to.
void Thumbnail::consider(Reader& reader, const VideoFormat& format) {
  const std::int64_t middle =
      reader.expected_frames().value_or(std::int64_t{2} * format.frame_rate.num / format.frame_rate.den) / 2;
  if (frames_ == 0 || frames_ == middle) take(reader.frame_on_host(), format);
  ++frames_;
}

/// Viewers show a still with square pixels, and by JFIF's matrix and range.
void Thumbnail::take(Frame frame, VideoFormat format) {
  FrameFormat& given = frame.format.value();
  if (given.color.matrix == Color().matrix) given.color.matrix = presumed_matrix(given.width, given.height);
  if (format.sample_aspect.num != format.sample_aspect.den) scale(format, {.size = {0, format.height}});
  format.bit_depth = 8;
  format.grey = false;
  format.color = color_for(given, Hdr::tonemap);
  format.color.matrix = AVCOL_SPC_SMPTE170M;
  format.color.full_range = format.color.centred_chroma = true;
  AVFrame& to = *picture_;
  allocate_picture(to, format.width, format.height, AV_PIX_FMT_YUVJ420P);
  Converter(format).convert(
      frame, {{{to.data[0], to.linesize[0]}, {to.data[1], to.linesize[1]}, {to.data[2], to.linesize[2]}}});
}

void Thumbnail::publish(bool is_whole) {
  const std::string failure = "cannot write " + path_;
  const auto still = extension_of(path_) == ".png"
                         ? encode_still(*as_rgb(*picture_), AV_CODEC_ID_PNG, failure)
                         : encode_still(*picture_, AV_CODEC_ID_MJPEG, failure);
  file_.write(bytes_of(*still));
  is_whole ? file_.publish() : file_.publish_part();
}

}  // namespace vpipe::io
