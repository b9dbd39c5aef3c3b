#include "read/converter.hpp"

#include <cstring>
#include <utility>

#include "log.hpp"
#include "read/video_format.hpp"

namespace vpipe::io {
namespace {

// Exact rounding gives the same pictures, and so the same stream, on every CPU.
constexpr int kScalerFlags =
    static_cast<int>(SWS_BICUBIC) | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INP;
constexpr int kUnity = 1 << 16;  // swscale's contrast and saturation are 16.16 fixed point.

}  // namespace

Converter::Converter(int width, int height, Color color)
    : target_{width, height, AV_PIX_FMT_YUV420P, color.full_range}, matrix_(color.matrix), source_(target_) {}

void Converter::convert(const AVFrame& frame, const MutablePicture& to) {
  const int pixel_format = frame.format == AV_PIX_FMT_YUVJ420P ? AV_PIX_FMT_YUV420P : frame.format;
  const Layout layout{frame.width, frame.height, pixel_format, is_full_range(frame)};
  if (layout != source_) adapt_to(layout);
  if (scaler_) {
    check(sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, scaled_->data,
                    scaled_->linesize),
          "cannot convert a frame");
  }
  copy_padded(picture_of(scaler_ ? *scaled_ : frame), to);
}

void Converter::adapt_to(const Layout& source) {
  source_ = source;
  scaler_.reset();
  if (source == target_) return;
  const bool resized = source.width != target_.width || source.height != target_.height;
  if (resized && !std::exchange(said_size_changes_, true)) {
    log_note("the size changes to " + size_text(source.width, source.height) + "; every frame is scaled to " +
             size_text(target_.width, target_.height));
  }
  open_scaler();
  if (scaled_) return;
  scaled_ = own(av_frame_alloc());
  scaled_->width = target_.width;
  scaled_->height = target_.height;
  scaled_->format = target_.pixel_format;
  check(av_frame_get_buffer(scaled_.get(), 0), "cannot allocate a frame");
}

void Converter::open_scaler() {
  scaler_ = own(sws_alloc_context());
  // swscale picks its routines when it starts, so it must know the ranges by then.
  const std::pair<const char*, int> options[] = {{"srcw", source_.width},
                                                 {"dstw", target_.width},
                                                 {"srch", source_.height},
                                                 {"dsth", target_.height},
                                                 {"src_format", source_.pixel_format},
                                                 {"dst_format", target_.pixel_format},
                                                 {"src_range", source_.full_range},
                                                 {"dst_range", target_.full_range},
                                                 {"sws_flags", kScalerFlags}};
  const std::string failure = std::string("cannot convert from ") +
                              av_get_pix_fmt_name(static_cast<AVPixelFormat>(source_.pixel_format));
  for (const auto& [name, value] : options) check(av_opt_set_int(scaler_.get(), name, value, 0), failure);
  check(sws_init_context(scaler_.get(), nullptr, nullptr), failure);
  // Its status means nothing: some versions return -1 whenever both sides are YUV.
  const int* matrix = sws_getCoefficients(matrix_);
  sws_setColorspaceDetails(scaler_.get(), matrix, source_.full_range, matrix, target_.full_range, 0, kUnity,
                           kUnity);
}

void Converter::copy_padded(const Picture& from, const MutablePicture& to) const {
  const int width = target_.width;
  const int height = target_.height;
  for (int i = 0; i < 3; ++i) {
    const int shift = i == 0 ? 0 : 1;
    av_image_copy_plane(to[i].data, static_cast<int>(to[i].pitch), from[i].data,
                        static_cast<int>(from[i].pitch), (width + shift) >> shift, (height + shift) >> shift);
  }
  // Chroma sizes round up, so only luma lacks samples.
  const MutablePlane& luma = to[0];
  for (int y = 0; width % 2 != 0 && y < height; ++y) luma.row(y)[width] = luma.row(y)[width - 1];
  if (height % 2 != 0) std::memcpy(luma.row(height), luma.row(height - 1), width + width % 2);
}

}  // namespace vpipe::io
