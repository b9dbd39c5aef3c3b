#pragma once

#include "ffmpeg.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

[[nodiscard]] bool is_x264(const AVCodec& codec);

/// Opens `codec` with the nearest that it has to `settings`. Its timestamps count frames.
[[nodiscard]] Owned<AVCodecContext> open_encoder(const AVCodec& codec, const VideoFormat& format,
                                                 const Settings& settings);

}  // namespace vpipe::io
