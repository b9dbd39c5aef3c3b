// What a V4L2 driver's description of its pictures means.
#pragma once

#include <linux/videodev2.h>

#include <cstdint>
#include <span>
#include <string>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// `name` is FFmpeg's for the codec or the pixel format. Colours that the driver leaves open get the defaults
/// in the kernel's documentation.
[[nodiscard]] Owned<AVCodecParameters> describe_camera(const v4l2_pix_format& format,
                                                       const std::string& name);

/// Copies a raw picture out of the driver's `buffer` and into `packed`, whose rows have no padding. False if
/// the buffer ends before the picture does.
[[nodiscard]] bool pack_picture(const v4l2_pix_format& format, AVPixelFormat layout,
                                std::span<const std::uint8_t> buffer, std::span<std::uint8_t> packed);

}  // namespace vpipe::io
