#include "io/capture/camera_format.hpp"

#include <algorithm>
#include <array>

namespace vpipe::io {
namespace {

bool is_rgb_layout(AVPixelFormat layout) {
  return (av_pix_fmt_desc_get(layout)->flags & AV_PIX_FMT_FLAG_RGB) != 0;
}

AVColorPrimaries camera_primaries(std::uint32_t colorspace) {
  switch (colorspace) {
    case V4L2_COLORSPACE_SMPTE170M:
      return AVCOL_PRI_SMPTE170M;
    case V4L2_COLORSPACE_SMPTE240M:
      return AVCOL_PRI_SMPTE240M;
    case V4L2_COLORSPACE_470_SYSTEM_M:
      return AVCOL_PRI_BT470M;
    case V4L2_COLORSPACE_470_SYSTEM_BG:
      return AVCOL_PRI_BT470BG;
    case V4L2_COLORSPACE_REC709:
    case V4L2_COLORSPACE_SRGB:
    case V4L2_COLORSPACE_JPEG:
      return AVCOL_PRI_BT709;
    case V4L2_COLORSPACE_BT2020:
      return AVCOL_PRI_BT2020;
    case V4L2_COLORSPACE_DCI_P3:
      return AVCOL_PRI_SMPTE431;
    default:  // H.273 has no number for opRGB, or for a sensor's own.
      return AVCOL_PRI_UNSPECIFIED;
  }
}

AVColorTransferCharacteristic camera_transfer(std::uint32_t xfer_func) {
  switch (xfer_func) {
    case V4L2_XFER_FUNC_709:
      return AVCOL_TRC_BT709;
    case V4L2_XFER_FUNC_SRGB:
      return AVCOL_TRC_IEC61966_2_1;
    case V4L2_XFER_FUNC_OPRGB:
      return AVCOL_TRC_GAMMA22;
    case V4L2_XFER_FUNC_SMPTE240M:
      return AVCOL_TRC_SMPTE240M;
    case V4L2_XFER_FUNC_NONE:
      return AVCOL_TRC_LINEAR;
    case V4L2_XFER_FUNC_DCI_P3:
      return AVCOL_TRC_SMPTE428;  // Both are a power of 2.6.
    case V4L2_XFER_FUNC_SMPTE2084:
      return AVCOL_TRC_SMPTE2084;
    default:
      return AVCOL_TRC_UNSPECIFIED;
  }
}

AVColorSpace camera_matrix(std::uint32_t ycbcr_enc) {
  switch (ycbcr_enc) {
    case V4L2_YCBCR_ENC_709:
    case V4L2_YCBCR_ENC_XV709:
      return AVCOL_SPC_BT709;
    case V4L2_YCBCR_ENC_BT2020:
      return AVCOL_SPC_BT2020_NCL;
    case V4L2_YCBCR_ENC_BT2020_CONST_LUM:
      return AVCOL_SPC_BT2020_CL;
    case V4L2_YCBCR_ENC_SMPTE240M:
      return AVCOL_SPC_SMPTE240M;
    default:
      return AVCOL_SPC_SMPTE170M;
  }
}

/// In each of the four fields, 0 stands for the default. What an H.264 stream says of itself comes first.
void describe_colours(const v4l2_pix_format& format, AVCodecParameters& video) {
  if (video.codec_id == AV_CODEC_ID_H264 && format.colorspace == 0) return;
  const auto stated_or = [](std::uint32_t stated, std::uint32_t usual) {
    return stated != 0 ? stated : usual;
  };
  const std::uint32_t space = stated_or(format.colorspace, V4L2_COLORSPACE_SRGB);
  video.color_primaries = camera_primaries(space);
  video.color_trc = camera_transfer(stated_or(format.xfer_func, V4L2_MAP_XFER_FUNC_DEFAULT(space)));
  video.color_range = AVCOL_RANGE_JPEG;
  if (video.codec_id == AV_CODEC_ID_MJPEG) {  // JFIF fixes the matrix and the range.
    video.color_space = AVCOL_SPC_BT470BG;
  } else if (video.codec_id == AV_CODEC_ID_RAWVIDEO &&
             is_rgb_layout(static_cast<AVPixelFormat>(video.format))) {
    video.color_space = AVCOL_SPC_RGB;
  } else {
    const std::uint32_t encoding = stated_or(format.ycbcr_enc, V4L2_MAP_YCBCR_ENC_DEFAULT(space));
    video.color_space = camera_matrix(encoding);
    const bool is_grey = video.format == AV_PIX_FMT_GRAY8;  // The kernel's drivers treat it as they do RGB.
    if (stated_or(format.quantization, V4L2_MAP_QUANTIZATION_DEFAULT(is_grey, space, encoding)) !=
        V4L2_QUANTIZATION_FULL_RANGE)
      video.color_range = AVCOL_RANGE_MPEG;
  }
}

/// Everywhere else RGB has the full range, but HDMI receivers may pass on a television's 16 to 235.
void expand_to_full_range(std::span<std::uint8_t> samples) {
  for (std::uint8_t& sample : samples)
    sample = static_cast<std::uint8_t>((std::clamp(sample - 16, 0, 219) * 255 + 109) / 219);
}

}  // namespace

Owned<AVCodecParameters> describe_camera(const v4l2_pix_format& format, const std::string& name) {
  auto video = own(avcodec_parameters_alloc());
  const AVCodecDescriptor* codec = avcodec_descriptor_get_by_name(name.c_str());
  video->codec_type = AVMEDIA_TYPE_VIDEO;
  video->codec_id = codec != nullptr ? codec->id : AV_CODEC_ID_RAWVIDEO;
  video->format = av_get_pix_fmt(name.c_str());
  video->width = static_cast<int>(format.width);
  video->height = static_cast<int>(format.height);
  describe_colours(format, *video);
  return video;
}

bool pack_picture(const v4l2_pix_format& format, AVPixelFormat layout, std::span<const std::uint8_t> buffer,
                  std::span<std::uint8_t> packed) {
  std::array<int, 4> widths{};
  av_image_fill_linesizes(widths.data(), layout, static_cast<int>(format.width));
  const int luma_stride = std::max(static_cast<int>(format.bytesperline), widths[0]);
  const int planes = av_pix_fmt_count_planes(layout);
  std::size_t start = 0;
  std::uint8_t* to = packed.data();
  for (int plane = 0; plane < planes; ++plane) {
    // The planes follow each other. Separate chroma planes have half the padding, as they have half the
    // width.
    const int width = widths.at(plane);
    const int stride = std::max(plane > 0 && planes == 3 ? luma_stride / 2 : luma_stride, width);
    const int rows = static_cast<int>(plane > 0 ? (format.height + 1) / 2 : format.height);
    if (start + std::size_t{1} * stride * (rows - 1) + width > buffer.size()) return false;
    av_image_copy_plane(to, width, &buffer[start], stride, width, rows);
    start += std::size_t{1} * stride * rows;
    to += std::size_t{1} * width * rows;
  }
  if (is_rgb_layout(layout) && format.quantization == V4L2_QUANTIZATION_LIM_RANGE)
    expand_to_full_range(packed);
  return true;
}

}  // namespace vpipe::io
