#include "decode/tiff_mark.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace vpipe::io {
namespace {

constexpr std::array<std::uint8_t, 8> kMark{0x1d, 0xe2, 0x07, 0xb9, 0x6c, 0xf3, 0x41, 0x98};

/// Empty if a row is too short for it.
std::span<std::uint8_t> place_of_mark(const AVFrame& frame) {
  if (av_image_get_linesize(static_cast<AVPixelFormat>(frame.format), frame.width, 0) < std::ssize(kMark))
    return {};
  return {frame.data[0] + std::ptrdiff_t{frame.height - 1} * frame.linesize[0], kMark.size()};
}

}  // namespace

int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  const int status = avcodec_default_get_buffer2(context, frame, flags);
  if (status >= 0) std::copy_n(kMark.begin(), place_of_mark(*frame).size(), place_of_mark(*frame).begin());
  return status;
}

bool is_unfinished_tiff(const AVFrame& frame) {
  // Y'CbCr that was not read is written over with zeros, which are no colour.
  const std::string_view format = av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame.format));
  if (format.starts_with("yuv") && (frame.data[0][0] | frame.data[1][0] | frame.data[2][0]) == 0) return true;
  // Where 0 is white, the decoder inverts the frame in the end.
  const auto inverted = [](std::uint8_t byte) { return static_cast<std::uint8_t>(~byte); };
  const std::span place = place_of_mark(frame);
  return std::ranges::equal(place, kMark) || std::ranges::equal(place, kMark, {}, inverted);
}

}  // namespace vpipe::io
