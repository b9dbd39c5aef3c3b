#include "io/decode/frame_color.hpp"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <algorithm>
#include <string_view>

#include "io/decode/cuda_frames.hpp"
#include "io/decode/icc_profile.hpp"
#include "vpipe/converter.hpp"

namespace vpipe::io {
namespace {

// 0 is reserved, or as a matrix means RGB, which 4:2:0 cannot be. Past 255 are FFmpeg's own extensions.
int code_point(int value) {
  return value > 0 && value <= 255 ? value : kUnspecified;
}

bool is_xyz(const AVFrame& frame) {
  return std::string_view(layout_of(frame).name).starts_with("xyz");
}

const std::uint8_t* side_data_of(const AVFrame& frame, AVFrameSideDataType type) {
  const AVFrameSideData* side_data = av_frame_get_side_data(&frame, type);
  return side_data != nullptr ? side_data->data : nullptr;
}

/// The brightest pixel, or else the mastering display's peak. Either may be null, or filled in carelessly.
float stated_peak(const std::uint8_t* light_level, const std::uint8_t* mastering) {
  const auto* content = reinterpret_cast<const AVContentLightMetadata*>(light_level);
  const auto* display = reinterpret_cast<const AVMasteringDisplayMetadata*>(mastering);
  return hdr_peak_nits(
      content != nullptr ? content->MaxCLL : 0,
      display != nullptr && display->has_luminance != 0 ? av_q2d(display->max_luminance) : 0);
}

/// The limits are those of HEVC's SEI message (D.3.28).
std::optional<MasteringDisplay> mastering_display_in(const std::uint8_t* side_data) {
  const auto* tag = reinterpret_cast<const AVMasteringDisplayMetadata*>(side_data);
  if (tag == nullptr || tag->has_primaries == 0 || tag->has_luminance == 0) return std::nullopt;
  const auto in_units = [](AVRational value, int units) {
    return value.den > 0 ? av_rescale(value.num, units, value.den) : -1;
  };
  MasteringDisplay display{.max_luminance = in_units(tag->max_luminance, kLuminanceUnits),
                           .min_luminance = in_units(tag->min_luminance, kLuminanceUnits)};
  for (int i = 0; i < 8; ++i) {
    const AVRational* point = i < 6 ? tag->display_primaries[i / 2] : tag->white_point;
    const std::int64_t value = in_units(point[i % 2], kChromaticityUnits);
    if (value < 0 || value > kChromaticityUnits) return std::nullopt;
    display.chromaticities[i / 2][i % 2] = static_cast<int>(value);
  }
  const bool is_sound = display.min_luminance >= 0 && display.min_luminance < display.max_luminance &&
                        display.max_luminance <= std::int64_t{10'000} * kLuminanceUnits;
  return is_sound ? std::optional(display) : std::nullopt;
}

std::optional<LightLevels> light_levels_in(const std::uint8_t* side_data) {
  const auto* tag = reinterpret_cast<const AVContentLightMetadata*>(side_data);
  if (tag == nullptr || std::max(tag->MaxCLL, tag->MaxFALL) > UINT16_MAX) return std::nullopt;
  return LightLevels{static_cast<int>(tag->MaxCLL), static_cast<int>(tag->MaxFALL)};
}

ChromaSite site_of(const AVFrame& frame) {
  static_assert(static_cast<int>(ChromaSite::bottom) == AVCHROMA_LOC_BOTTOM);
  const bool is_stated =
      frame.chroma_location > AVCHROMA_LOC_UNSPECIFIED && frame.chroma_location <= AVCHROMA_LOC_BOTTOM;
  return is_stated ? static_cast<ChromaSite>(frame.chroma_location) : ChromaSite::left;
}

}  // namespace

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(sample_format(frame));
}

bool is_rgb(const AVFrame& frame) {
  return (layout_of(frame).flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0 || is_xyz(frame);
}

bool is_grey(const AVFrame& frame) {
  return layout_of(frame).nb_components == 1 && !is_rgb(frame);
}

bool is_hdr(const AVFrame& frame) {
  return frame.color_trc == AVCOL_TRC_SMPTE2084 || frame.color_trc == AVCOL_TRC_ARIB_STD_B67;
}

bool is_float(const AVFrame& frame) {
  return (layout_of(frame).flags & AV_PIX_FMT_FLAG_FLOAT) != 0;
}

bool is_linear(const AVFrame& frame, AVCodecID codec) {
  if (frame.color_trc == AVCOL_TRC_LINEAR) return av_match_name(avcodec_get_name(codec), "dpx,qoi") == 0;
  return is_float(frame) && codec != AV_CODEC_ID_RAWVIDEO && code_point(frame.color_trc) == kUnspecified;
}

bool is_full_range(const AVFrame& frame) {
  if (is_rgb(frame)) return true;
  // The tag comes first: H.264's decoder keeps its pixel format when the range changes.
  if (frame.color_range != AVCOL_RANGE_UNSPECIFIED) return frame.color_range == AVCOL_RANGE_JPEG;
  return layout_of(frame).nb_components <= 2 || std::string_view(layout_of(frame).name).starts_with("yuvj");
}

bool has_alpha(const AVFrame& frame) {
  const std::uint64_t flags = layout_of(frame).flags;
  if ((flags & AV_PIX_FMT_FLAG_PAL) == 0) return (flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  const std::span palette(reinterpret_cast<const std::uint32_t*>(frame.data[1]), AVPALETTE_COUNT);
  const auto is_clear = [&](std::uint8_t index) { return palette[index] >> 24 != 0xff; };
  for (int y = 0; y < frame.height; ++y) {
    if (std::ranges::any_of(std::span(frame.data[0] + y * frame.linesize[0], frame.width), is_clear))
      return true;
  }
  return false;
}

float peak_nits_of(const AVStream& stream) {
  return stated_peak(side_data_of(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL),
                     side_data_of(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA));
}

HdrMetadata hdr_metadata_of(const AVStream& stream) {
  return {mastering_display_in(side_data_of(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA)),
          light_levels_in(side_data_of(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL))};
}

HdrMetadata hdr_metadata_of(const AVFrame& frame, const HdrMetadata& container) {
  const auto display = mastering_display_in(side_data_of(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA));
  const auto levels = light_levels_in(side_data_of(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL));
  return {display ? display : container.mastering_display, levels ? levels : container.light_levels};
}

FrameColor FrameColors::of(const AVFrame& frame) {
  // swscale makes sRGB of XYZ.
  if (is_xyz(frame))
    return {.primaries = AVCOL_PRI_BT709, .transfer = AVCOL_TRC_BT709, .matrix = AVCOL_SPC_RGB};
  const bool is_given_as_rgb = is_rgb(frame) || layout_of(frame).nb_components == 2;  // Grey with alpha is.
  FrameColor color{.primaries = code_point(frame.color_primaries),
                   .transfer = code_point(frame.color_trc),
                   .matrix = is_given_as_rgb ? AVCOL_SPC_RGB : code_point(frame.colorspace),
                   .chroma_site = site_of(frame)};
  if (is_hdr(frame)) {
    const float own = stated_peak(side_data_of(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL),
                                  side_data_of(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA));
    color.peak_nits = peak_nits_ = own > 0 ? own : peak_nits_;
    return color;
  }
  if (color.primaries == kUnspecified) color.profile = profile_of(frame);
  if (color.transfer == AVCOL_TRC_LINEAR) color.transfer = kUnspecified;
  if (is_linear(frame, codec_)) color.transfer = AVCOL_TRC_LINEAR;
  return color;
}

std::optional<ColorProfile> FrameColors::profile_of(const AVFrame& frame) {
  const AVFrameSideData* tag = av_frame_get_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE);
  if (tag == nullptr) return std::nullopt;
  if (const std::span<const std::uint8_t> icc(tag->data, tag->size); !std::ranges::equal(icc, icc_)) {
    icc_.assign(icc.begin(), icc.end());
    profile_ = read_icc_profile(icc);
  }
  return profile_;
}

}  // namespace vpipe::io
