#include "bindings/gstreamer/raw_video.hpp"

#include <utility>

#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gst {
namespace {

// A source that could make any takes the first.
constexpr std::pair<GstVideoFormat, PixelFormat> kRawFormats[] = {
    {GST_VIDEO_FORMAT_I420, PixelFormat::i420},         {GST_VIDEO_FORMAT_YV12, PixelFormat::i420},
    {GST_VIDEO_FORMAT_NV12, PixelFormat::nv12},         {GST_VIDEO_FORMAT_NV21, PixelFormat::nv21},
    {GST_VIDEO_FORMAT_YUY2, PixelFormat::yuyv},         {GST_VIDEO_FORMAT_UYVY, PixelFormat::uyvy},
    {GST_VIDEO_FORMAT_Y42B, PixelFormat::i422},         {GST_VIDEO_FORMAT_Y444, PixelFormat::i444},
    {GST_VIDEO_FORMAT_I420_10LE, PixelFormat::i420_10}, {GST_VIDEO_FORMAT_I422_10LE, PixelFormat::i422_10},
    {GST_VIDEO_FORMAT_Y444_10LE, PixelFormat::i444_10}, {GST_VIDEO_FORMAT_P010_10LE, PixelFormat::p010},
    {GST_VIDEO_FORMAT_RGBx, PixelFormat::rgba},         {GST_VIDEO_FORMAT_RGBA, PixelFormat::rgba},
    {GST_VIDEO_FORMAT_BGRx, PixelFormat::bgra},         {GST_VIDEO_FORMAT_BGRA, PixelFormat::bgra},
    {GST_VIDEO_FORMAT_xRGB, PixelFormat::argb},         {GST_VIDEO_FORMAT_ARGB, PixelFormat::argb},
    {GST_VIDEO_FORMAT_xBGR, PixelFormat::abgr},         {GST_VIDEO_FORMAT_ABGR, PixelFormat::abgr},
    {GST_VIDEO_FORMAT_RGB, PixelFormat::rgb},           {GST_VIDEO_FORMAT_BGR, PixelFormat::bgr},
    {GST_VIDEO_FORMAT_RGBP, PixelFormat::rgb_planar},   {GST_VIDEO_FORMAT_BGRP, PixelFormat::rgb_planar},
    {GST_VIDEO_FORMAT_GBR, PixelFormat::rgb_planar},    {GST_VIDEO_FORMAT_GRAY8, PixelFormat::grey},
    {GST_VIDEO_FORMAT_A420, PixelFormat::i420}};

constexpr int kBt709Matrix = 1;
constexpr Rational kUnknownRate{30, 1};

PixelFormat pixel_format_of(const GstVideoInfo& info) {
  for (const auto& [theirs, ours] : kRawFormats) {
    if (theirs == GST_VIDEO_INFO_FORMAT(&info)) return ours;
  }
  throw UsageError(std::string("cannot encode the format ") + GST_VIDEO_INFO_NAME(&info));
}

bool has_full_range(const GstVideoInfo& info) {
  return info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
}

ChromaSite site_of(const GstVideoInfo& info) {
  const bool is_left = (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0;
  const bool is_top = (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0;
  if (is_top) return is_left ? ChromaSite::top_left : ChromaSite::top;
  return info.chroma_site == GST_VIDEO_CHROMA_SITE_JPEG ? ChromaSite::centre : ChromaSite::left;
}

std::optional<MasteringDisplay> display_of(const GstCaps* caps) {
  GstVideoMasteringDisplayInfo given{};
  if (gst_video_mastering_display_info_from_caps(&given, caps) == FALSE) return std::nullopt;
  const auto& [red, green, blue] = given.display_primaries;
  return MasteringDisplay{
      {{{red.x, red.y}, {green.x, green.y}, {blue.x, blue.y}, {given.white_point.x, given.white_point.y}}},
      given.max_display_mastering_luminance,
      given.min_display_mastering_luminance};
}

std::optional<LightLevels> levels_of(const GstCaps* caps) {
  GstVideoContentLightLevel given{};
  if (gst_video_content_light_level_from_caps(&given, caps) == FALSE) return std::nullopt;
  return LightLevels{given.max_content_light_level, given.max_frame_average_light_level};
}

float peak_nits_of(const GstCaps* caps) {
  constexpr double kNitsInUnit = 0.0001;
  return hdr_peak_nits(
      levels_of(caps).value_or(LightLevels()).max_cll,
      kNitsInUnit * static_cast<double>(display_of(caps).value_or(MasteringDisplay()).max_luminance));
}

}  // namespace

Owned<GstCaps> raw_caps() {
  std::string formats;
  for (const auto& format : kRawFormats)
    formats.append(formats.empty() ? "" : ",").append(gst_video_format_to_string(format.first));
  const std::string side = "[1," + std::to_string(kMaxFrameSide) + "]";
  const std::string text = "video/x-raw,format={" + formats + "},width=" + side + ",height=" + side +
                           ",framerate=[0/1,2147483647/1]";
  return own(gst_caps_from_string(text.c_str()));
}

FrameFormat frame_format_for(const GstVideoCodecState& input, const Options& options) {
  const GstVideoInfo& info = input.info;
  const GstVideoColorimetry& colors = info.colorimetry;
  FrameFormat format{
      .pixels = pixel_format_of(info),
      .width = info.width,
      .height = info.height,
      .full_range = has_full_range(info) && !GST_VIDEO_INFO_IS_RGB(&info),
      .color = {.primaries = static_cast<int>(gst_video_color_primaries_to_iso(colors.primaries)),
                .transfer = static_cast<int>(gst_video_transfer_function_to_iso(colors.transfer)),
                .matrix = static_cast<int>(gst_video_color_matrix_to_iso(colors.matrix)),
                .chroma_site = site_of(info),
                .peak_nits = peak_nits_of(input.caps)}};
  // A plane of its own is there on purpose, but the fourth byte of a pixel is often junk.
  if (GST_VIDEO_INFO_HAS_ALPHA(&info) && (options.background || GST_VIDEO_INFO_N_PLANES(&info) == 4)) {
    const bool is_premultiplied = GST_VIDEO_INFO_FLAG_IS_SET(&info, GST_VIDEO_FLAG_PREMULTIPLIED_ALPHA);
    format.alpha = is_premultiplied ? Alpha::premultiplied : Alpha::straight;
    format.background = options.background.value_or(Rgb());
  }
  return format;
}

VideoFormat stream_format_for(const GstVideoCodecState& input, const FrameFormat& frames, Hdr hdr,
                              int bit_depth) {
  const GstVideoInfo& info = input.info;
  Color color = color_for(frames, hdr, bit_depth);
  const bool keeps_grading = bit_depth > 8 && color.transfer == frames.color.transfer;
  // Grey becomes what every player shows right, as RGB does.
  if (GST_VIDEO_INFO_IS_GRAY(&info)) color = {color.primaries, color.transfer, kBt709Matrix};
  return {.width = GST_ROUND_UP_2(info.width),
          .height = GST_ROUND_UP_2(info.height),
          .frame_rate = info.fps_n > 0 ? Rational{info.fps_n, info.fps_d} : kUnknownRate,
          .sample_aspect = {info.par_n, info.par_d},
          .color = color,
          .time_base = {1, GST_SECOND},
          .bit_depth = bit_depth,
          .mastering_display = keeps_grading ? display_of(input.caps) : std::nullopt,
          .light_levels = keeps_grading ? levels_of(input.caps) : std::nullopt};
}

void describe_stream(const VideoFormat& format, GstVideoInfo& info) {
  info.width = format.width;
  info.height = format.height;
  info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  info.colorimetry.primaries = gst_video_color_primaries_from_iso(format.color.primaries);
  info.colorimetry.transfer = gst_video_transfer_function_from_iso(format.color.transfer);
  info.colorimetry.matrix = gst_video_color_matrix_from_iso(format.color.matrix);
  info.colorimetry.range =
      format.color.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  info.chroma_site = format.color.centred_chroma ? GST_VIDEO_CHROMA_SITE_JPEG : GST_VIDEO_CHROMA_SITE_MPEG2;
}

MappedFrame::MappedFrame(const GstVideoInfo& info, GstBuffer* buffer) {
  // GStreamer takes a meta that contradicts the caps for a bug of its caller's.
  const GstVideoMeta* const meta = gst_buffer_get_video_meta(buffer);
  if (meta != nullptr &&
      (meta->format != GST_VIDEO_INFO_FORMAT(&info) || std::cmp_less(meta->width, info.width) ||
       std::cmp_less(meta->height, info.height))) {
    throw Error("a buffer's GstVideoMeta has another format than its caps, or a smaller size");
  }
  if (gst_video_frame_map(&mapped_, &info, buffer, GST_MAP_READ) == FALSE)
    throw Error("a buffer cannot be read, or is too small for its caps");
}

Frame MappedFrame::frame(const FrameFormat& format, std::int64_t pts) const {
  const GstVideoInfo& info = mapped_.info;
  Frame frame{.pts = pts, .format = format};
  const unsigned planes = GST_VIDEO_INFO_N_PLANES(&info);
  for (unsigned i = 0; i < planes; ++i) {
    // Three planes or more are taken in the order of their components, however they are stored.
    const unsigned plane = planes >= 3 ? GST_VIDEO_INFO_COMP_PLANE(&info, i) : i;
    (i < frame.planes.size() ? frame.planes.at(i) : frame.alpha) = {
        static_cast<const std::uint8_t*>(mapped_.data[plane]), info.stride[plane]};
  }
  return frame;
}

}  // namespace vpipe::gst
