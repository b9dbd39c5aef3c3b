#pragma once

#include "src/base/bit_writer.hpp"
#include "src/hevc/level.hpp"

namespace vpipe::hevc {

BitWriter vps(const VideoFormat& format, const Tools& tools, const Level& level);
BitWriter sps(const VideoFormat& format, const Tools& tools, const Level& level);
BitWriter pps(const Tools& tools);

}  // namespace vpipe::hevc
