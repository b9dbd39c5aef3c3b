#pragma once

#include <cstdint>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Returns the rate of most of `stream`'s frames. `timestamps` are those of its first packets, in any order,
/// and there may be none.
AVRational usual_frame_rate(AVFormatContext& context, AVStream& stream, std::vector<std::int64_t> timestamps);

/// Returns the constant rate at which `stream` keeps its length best.
AVRational average_frame_rate(AVFormatContext& context, AVStream& stream, AVRational usual);

}  // namespace vpipe::io
