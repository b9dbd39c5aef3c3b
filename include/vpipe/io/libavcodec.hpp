#pragma once

#include <memory>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/codec.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

/// Returns the name of the libavcodec encoder that `name` stands for. For H.264, "auto" is libx264, or else
/// libopenh264. For HEVC it is libx265. Throws `Error`, which lists the encoders on offer, unless this FFmpeg
/// has that encoder and it writes `codec`.
[[nodiscard]] VPIPE_API std::string find_codec(const std::string& name = "auto",
                                               Standard codec = Standard::h264);

/// Opens that encoder, for an `Encoder` of the same `format` and `settings`.
[[nodiscard]] VPIPE_API std::unique_ptr<Codec> open_codec(const std::string& name, const VideoFormat& format,
                                                          const Settings& settings);

/// Returns the version of the FFmpeg libraries that were loaded.
[[nodiscard]] VPIPE_API std::string ffmpeg_version();

}  // namespace vpipe::io
