#include "raw_video.hpp"

#include <utility>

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
    {GST_VIDEO_FORMAT_GBR, PixelFormat::rgb_planar},    {GST_VIDEO_FORMAT_GRAY8, PixelFormat::grey}};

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

/// YUV keeps its matrix and range. RGB and grey become what every player shows right.
Color color_for(const GstVideoInfo& info) {
  Color color{.primaries = static_cast<int>(gst_video_color_primaries_to_iso(info.colorimetry.primaries)),
              .transfer = static_cast<int>(gst_video_transfer_function_to_iso(info.colorimetry.transfer)),
              .matrix = kBt709Matrix};
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return color;
  color.matrix = static_cast<int>(gst_video_color_matrix_to_iso(info.colorimetry.matrix));
  color.full_range = has_full_range(info);
  color.centred_chroma = info.chroma_site == GST_VIDEO_CHROMA_SITE_JPEG;
  return color;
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

VideoFormat stream_format_for(const GstVideoInfo& info) {
  return {.width = GST_ROUND_UP_2(info.width),
          .height = GST_ROUND_UP_2(info.height),
          .frame_rate = info.fps_n > 0 ? Rational{info.fps_n, info.fps_d} : kUnknownRate,
          .sample_aspect = {info.par_n, info.par_d},
          .color = color_for(info),
          .time_base = {1, GST_SECOND}};
}

void describe_stream(const VideoFormat& format, GstVideoInfo& info) {
  info.width = format.width;
  info.height = format.height;
  info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  info.colorimetry.matrix = gst_video_color_matrix_from_iso(format.color.matrix);
  info.colorimetry.range =
      format.color.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  if (info.chroma_site == GST_VIDEO_CHROMA_SITE_UNKNOWN) info.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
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
  // The meta may count padding in.
  mapped_.info.width = info.width;
  mapped_.info.height = info.height;
}

Frame MappedFrame::frame(std::int64_t pts) const {
  const GstVideoInfo& info = mapped_.info;
  Frame frame{.pts = pts,
              .format = FrameFormat{pixel_format_of(info), info.width, info.height,
                                    has_full_range(info) && !GST_VIDEO_INFO_IS_RGB(&info)}};
  const unsigned planes = GST_VIDEO_INFO_N_PLANES(&info);
  for (unsigned i = 0; i < planes; ++i) {
    // Three planes are taken in the order of their components, however they are stored.
    const unsigned plane = planes == 3 ? GST_VIDEO_INFO_COMP_PLANE(&info, i) : i;
    frame.planes.at(i) = {static_cast<const std::uint8_t*>(mapped_.data[plane]), info.stride[plane]};
  }
  return frame;
}

}  // namespace vpipe::gst
