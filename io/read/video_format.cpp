#include "read/video_format.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string_view>
#include <utility>

#include "decode/cuda_frames.hpp"
#include "log.hpp"
#include "vpipe/error.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {
namespace {

// 0 is reserved, or as a matrix means RGB, which 4:2:0 cannot be. Past 255 are FFmpeg's own extensions.
int code_point(int value, int otherwise) {
  return value > 0 && value != kUnspecified && value <= 255 ? value : otherwise;
}

/// Players take an untagged picture for BT.709 if it is larger than standard definition.
int presumed_matrix(int width, int height) {
  return width >= 1280 || height > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

Color color_of(const AVFrame& frame, const VideoFormat& format) {
  if (is_rgb(frame)) {
    return {.primaries = code_point(frame.color_primaries, AVCOL_PRI_BT709),
            .transfer = code_point(frame.color_trc, AVCOL_TRC_BT709),
            .matrix = frame.color_primaries == AVCOL_PRI_BT2020 ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709};
  }
  const int presumed = presumed_matrix(frame.width, frame.height);
  const bool misleads = presumed != presumed_matrix(format.width, format.height);
  return {.primaries = code_point(frame.color_primaries, kUnspecified),
          .transfer = code_point(frame.color_trc, kUnspecified),
          .matrix = code_point(frame.colorspace, misleads ? presumed : kUnspecified),
          .full_range = is_full_range(frame)};
}

/// Where we subsample, we centre: players that ignore the tag mostly assume that.
bool has_centred_chroma(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  return layout.log2_chroma_w == 0 || frame.chroma_location == AVCHROMA_LOC_CENTER;
}

/// ISO 14496-12: the point (x, y) is shown at (a x + c y, b x + d y).
class DisplayMatrix {
 public:
  explicit DisplayMatrix(const std::uint8_t* tag) { std::memcpy(entries_.data(), tag, sizeof entries_); }

  [[nodiscard]] bool is_askew() const {
    return std::min(straight(), across()) > 0.02 * std::max(straight(), across());
  }

  [[nodiscard]] Orientation orientation() const {
    if (across() > straight())
      return {.transpose = true, .mirror = entries_[kC] < 0, .flip = entries_[kB] < 0};
    return {.mirror = entries_[kA] < 0, .flip = entries_[kD] < 0};
  }

 private:
  enum { kA = 0, kB = 1, kC = 3, kD = 4 };

  [[nodiscard]] double straight() const { return std::hypot(entries_[kA], entries_[kD]); }
  [[nodiscard]] double across() const { return std::hypot(entries_[kB], entries_[kC]); }

  std::array<std::int32_t, 9> entries_{};
};

int even(int side) {
  return side + side % 2;
}

int nearest_even(double side) {
  return 2 * static_cast<int>(std::clamp(std::round(side / 2), 1.0, 1e6));
}

/// The display aspect stays: a side that was left open gives square pixels, and two that were stated may not.
void scale(VideoFormat& format, Size upright, Size scaled) {
  const auto [num, den] = format.sample_aspect.num > 0 ? format.sample_aspect : Rational{1, 1};
  const std::int64_t wide = std::int64_t{upright.width} * num;
  const std::int64_t high = std::int64_t{upright.height} * den;
  const double shape = static_cast<double>(wide) / static_cast<double>(high);
  format.width = scaled.width != 0 ? scaled.width : nearest_even(scaled.height * shape);
  format.height = scaled.height != 0 ? scaled.height : nearest_even(scaled.width / shape);
  format.sample_aspect = {1, 1};
  if (format.width == nearest_even(format.height * shape) ||
      format.height == nearest_even(format.width / shape)) {
    return;
  }
  av_reduce(&format.sample_aspect.num, &format.sample_aspect.den, wide * format.height, high * format.width,
            UINT16_MAX);
}

}  // namespace

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(sample_format(frame));
}

bool is_rgb(const AVFrame& frame) {
  return (layout_of(frame).flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0 ||
         std::string_view(layout_of(frame).name).starts_with("xyz");
}

bool is_hdr(const AVFrame& frame) {
  return frame.color_trc == AVCOL_TRC_SMPTE2084 || frame.color_trc == AVCOL_TRC_ARIB_STD_B67;
}

bool is_full_range(const AVFrame& frame) {
  if (is_rgb(frame) || std::string_view(layout_of(frame).name).starts_with("yuvj")) return true;
  const bool is_grey = layout_of(frame).nb_components <= 2;
  return frame.color_range == AVCOL_RANGE_UNSPECIFIED ? is_grey : frame.color_range == AVCOL_RANGE_JPEG;
}

void require_codable_size(const std::string& name, Size size, Size scaled) {
  if (scaled.width != 0 || scaled.height != 0 || size.width <= 0 || size.height <= 0) return;
  try {
    constexpr int kFarTooLarge = 1 << 30;
    validate(VideoFormat{.width = even(std::min(size.width, kFarTooLarge)),
                         .height = even(std::min(size.height, kFarTooLarge))});
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first) {
  if (const auto orientation = own_orientation(first)) return *orientation;
  const std::uint8_t* tag = side_data_of(demuxer.stream(), AV_PKT_DATA_DISPLAYMATRIX);
  if (tag == nullptr) return {};
  const DisplayMatrix matrix(tag);
  if (matrix.is_askew()) {
    log_warning(demuxer.name() + ": its rotation is no multiple of 90 degrees, so the nearest one is used");
  }
  return matrix.orientation();
}

std::optional<Orientation> own_orientation(const AVFrame& frame) {
  const AVFrameSideData* tag = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  return tag != nullptr ? std::optional(DisplayMatrix(tag->data).orientation()) : std::nullopt;
}

VideoFormat video_format(const VideoTraits& video, const AVFrame& first, Orientation orientation,
                         Size scaled) {
  const AVRational rate = video.frame_rate;
  AVRational aspect = video.sample_aspect;
  Size upright{first.width, first.height};
  if (orientation.transpose) std::swap(upright.width, upright.height);
  if (orientation.transpose && aspect.num != 0) aspect = av_inv_q(aspect);
  require_codable_size(video.name, upright, scaled);

  VideoFormat format{.width = even(upright.width),
                     .height = even(upright.height),
                     .frame_rate = {rate.num, rate.den},
                     .sample_aspect = {aspect.num, aspect.den},
                     .time_base = {1, kPtsPerSecond}};
  if (const AVRational usual = video.usual_rate; av_cmp_q(usual, rate) > 0)
    format.usual_rate = {usual.num, usual.den};
  if (scaled.width != 0 || scaled.height != 0) {
    scale(format, upright, scaled);
    require_codable_size(video.name, {format.width, format.height}, {});
  } else if (upright.width != format.width || upright.height != format.height) {
    log_note(video.name + ": " + size_text(upright.width, upright.height) + " is padded to " +
             size_text(format.width, format.height) +
             " by repeating the edge, since 4:2:0 needs an even size");
  }
  format.color = color_of(first, format);
  format.color.centred_chroma = has_centred_chroma(first);
  return format;
}

std::string size_text(int width, int height) {
  return std::to_string(width) + "x" + std::to_string(height);
}

}  // namespace vpipe::io
