#include "h264/level.hpp"

#include <array>
#include <cstdint>

namespace vpipe::h264 {
namespace {

// Table A-1, less the levels that only raise the bitrate (1b, 2 and 4.1).
constexpr std::array<Level, 17> kLevels{{
    {10, 1485, 99, 396, 64},
    {11, 3000, 396, 900, 128},
    {12, 6000, 396, 2376, 128},
    {13, 11880, 396, 2376, 128},
    {21, 19800, 792, 4752, 256},
    {22, 20250, 1620, 8100, 256},
    {30, 40500, 1620, 8100, 256},
    {31, 108000, 3600, 18000, 512},
    {32, 216000, 5120, 20480, 512},
    {40, 245760, 8192, 32768, 512},
    {42, 522240, 8704, 34816, 512},
    {50, 589824, 22080, 110400, 512},
    {51, 983040, 36864, 184320, 512},
    {52, 2073600, 36864, 184320, 512},
    {60, 4177920, 139264, 696320, 512},
    {61, 8355840, 139264, 696320, 512},
    {62, 16711680, 139264, 696320, 512},
}};

std::int64_t in_macroblocks(int samples) {
  return (std::int64_t{samples} + 15) / 16;
}

bool holds_size(const Level& level, int width, int height) {  // A.3.1
  const std::int64_t columns = in_macroblocks(width);
  const std::int64_t rows = in_macroblocks(height);
  const std::int64_t side_squared = std::int64_t{8} * level.max_frame_mbs;
  return columns * rows <= level.max_frame_mbs && columns * columns <= side_squared &&
         rows * rows <= side_squared;
}

}  // namespace

bool fits_a_level(int width, int height) {
  return holds_size(kLevels.back(), width, height);
}

Level choose_level(const VideoFormat& format, int stored_frames) {
  const std::int64_t macroblocks = in_macroblocks(format.width) * in_macroblocks(format.height);
  for (const Level& level : kLevels) {
    if (holds_size(level, format.width, format.height) && macroblocks * stored_frames <= level.max_dpb_mbs &&
        macroblocks * format.frame_rate.num <=
            std::int64_t{level.max_mbs_per_second} * format.frame_rate.den) {
      return level;
    }
  }
  return kLevels.back();
}

}  // namespace vpipe::h264
