#include "read/video_format.hpp"

#include <string_view>

#include "log.hpp"

namespace vpipe::io {
namespace {

constexpr int kUnspecified = 2;  // H.273

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
}

bool is_rgb(const AVFrame& frame) {
  return (layout_of(frame).flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

// 0 is reserved, or as a matrix means RGB, which 4:2:0 cannot be. Past 255 are FFmpeg's own extensions.
int code_point(int value) {
  return value > 0 && value <= 255 ? value : kUnspecified;
}

Color color_of(const AVFrame& frame) {
  const bool rgb = is_rgb(frame);
  return {.primaries = code_point(frame.color_primaries),
          .transfer = code_point(frame.color_trc),
          .matrix = rgb ? AVCOL_SPC_BT709 : code_point(frame.colorspace),
          .full_range = !rgb && is_full_range(frame)};
}

}  // namespace

bool is_full_range(const AVFrame& frame) {
  if (is_rgb(frame) || std::string_view(layout_of(frame).name).starts_with("yuvj")) return true;
  const bool is_grey = layout_of(frame).nb_components <= 2;
  return frame.color_range == AVCOL_RANGE_UNSPECIFIED ? is_grey : frame.color_range == AVCOL_RANGE_JPEG;
}

VideoFormat video_format(const Demuxer& demuxer, AVFrame& first) {
  const AVRational rate = demuxer.frame_rate();
  const AVRational aspect = demuxer.sample_aspect(first);
  return {.width = first.width + first.width % 2,
          .height = first.height + first.height % 2,
          .frame_rate = {rate.num, rate.den},
          .sample_aspect = {aspect.num, aspect.den},
          .color = color_of(first)};
}

void log_differences(const Demuxer& demuxer, const AVFrame& first, const VideoFormat& format) {
  if (first.width != format.width || first.height != format.height) {
    log_note(size_text(first.width, first.height) + " is padded to " +
             size_text(format.width, format.height) +
             " by repeating the edge, since 4:2:0 needs an even size");
  }
  if (const int depth = layout_of(first).comp[0].depth; depth > 8) {
    log_note(std::to_string(depth) + "-bit samples are reduced to 8 bits; the colour tags are kept");
  }
  if (is_rotated(demuxer.stream())) {
    log_warning(demuxer.name() + " has a rotation tag, which is ignored: the output will not play upright");
  }
  if (is_interlaced(first)) {
    log_warning(demuxer.name() + " is interlaced, and is encoded as it is: motion will show combing");
  }
}

std::string size_text(int width, int height) {
  return std::to_string(width) + "x" + std::to_string(height);
}

}  // namespace vpipe::io
