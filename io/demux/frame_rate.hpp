#pragma once

#include <cstdint>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// The rate of most of `stream`'s frames. `timestamps` are of its first packets, in any order; there may be
/// none.
AVRational usual_frame_rate(AVFormatContext& context, AVStream& stream, std::vector<std::int64_t> timestamps);

/// The one rate at which `stream` keeps its length best.
AVRational average_frame_rate(AVFormatContext& context, AVStream& stream, AVRational usual);

}  // namespace vpipe::io
