#pragma once

#include <cstdint>
#include <vector>

#include "ffmpeg.hpp"

namespace vpipe::io {

/// The one rate at which `stream` keeps its length best. `timestamps` are of its first packets, in any order;
/// there may be none.
AVRational choose_frame_rate(AVFormatContext& context, AVStream& stream,
                             std::vector<std::int64_t> timestamps);

}  // namespace vpipe::io
