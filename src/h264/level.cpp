#include "src/h264/level.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "src/h264/slicing.hpp"
#include "vpipe/error.hpp"

namespace vpipe::h264 {
namespace {

// Table A-1, less level 1b.
constexpr std::array<Level, 19> kLevels{{
    {10, 1485, 99, 396, 64, 64, 175, 2, 0},
    {11, 3000, 396, 900, 128, 192, 500, 2, 0},
    {12, 6000, 396, 2376, 128, 384, 1000, 2, 0},
    {13, 11880, 396, 2376, 128, 768, 2000, 2, 0},
    {20, 11880, 396, 2376, 128, 2000, 2000, 2, 0},
    {21, 19800, 792, 4752, 256, 4000, 4000, 2, 0},
    {22, 20250, 1620, 8100, 256, 4000, 4000, 2, 0},
    {30, 40500, 1620, 8100, 256, 10000, 10000, 2, 22},
    {31, 108000, 3600, 18000, 512, 14000, 14000, 4, 60},
    {32, 216000, 5120, 20480, 512, 20000, 20000, 4, 60},
    {40, 245760, 8192, 32768, 512, 20000, 25000, 4, 60},
    {41, 245760, 8192, 32768, 512, 50000, 62500, 2, 24},
    {42, 522240, 8704, 34816, 512, 50000, 62500, 2, 24},
    {50, 589824, 22080, 110400, 512, 135000, 135000, 2, 24},
    {51, 983040, 36864, 184320, 512, 240000, 240000, 2, 24},
    {52, 2073600, 36864, 184320, 512, 240000, 240000, 2, 24},
    {60, 4177920, 139264, 696320, 512, 240000, 240000, 2, 24},
    {61, 8355840, 139264, 696320, 512, 480000, 480000, 2, 24},
    {62, 16711680, 139264, 696320, 512, 800000, 800000, 2, 24},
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

bool holds_rate(const Level& level, const VideoFormat& format, const Tools& tools) {  // A.3.1, A.3.3
  const Geometry size(format.width, format.height);
  const Rational rate = busiest_rate(format);
  const int load = std::max(size.macroblocks(), Slicing(size, tools.slices).count * level.slice_rate);
  return std::int64_t{load} * rate.num <= std::int64_t{level.max_mbs_per_second} * rate.den;
}

bool holds_bits(const Level& level, const Tools& tools) {  // Table A-2
  const std::int64_t unit = tools.profile == Profile::high ? 1250 : 1000;
  const Cap cap = tools.highest_cap();
  return cap.maxrate <= unit * level.max_bitrate && cap.bufsize <= unit * level.max_cpb;
}

const Level& lowest_level(const VideoFormat& format, const Tools& tools) {
  const std::int64_t macroblocks = in_macroblocks(format.width) * in_macroblocks(format.height);
  for (const Level& level : kLevels) {
    if (holds_size(level, format.width, format.height) &&
        macroblocks * tools.buffered_frames() <= level.max_dpb_mbs && holds_rate(level, format, tools) &&
        holds_bits(level, tools)) {
      return level;
    }
  }
  return kLevels.back();
}

}  // namespace

int Level::largest_picture(int macroblocks, double seconds) const {
  const double shortest = 1.0 / (idc < 60 ? 172 : 300);
  const double raw = std::max<double>(macroblocks, max_mbs_per_second * std::max(seconds, shortest));
  return static_cast<int>(std::min(kBitDepth * kSamplesPerMacroblock * raw / min_compression, 1e9));
}

bool is_level(int idc) {
  return std::ranges::count(kLevels, idc, &Level::idc) != 0;
}

bool fits_a_level(int width, int height) {
  return holds_size(kLevels.back(), width, height);
}

void require_room_to_recover(const VideoFormat& format, const Tools& tools) {
  const int most = kLevels.back().max_dpb_mbs / Geometry(format.width, format.height).macroblocks() - 1;
  if (tools.recovery_frames <= most) return;
  throw UsageError(fmt::format("at {}x{}, the highest level allows at most {} recovery_frames, not {}",
                               format.width, format.height, most, tools.recovery_frames));
}

Level choose_level(const VideoFormat& format, const Tools& tools) {
  const Level& lowest = lowest_level(format, tools);
  const int idc = tools.level.value_or(lowest.idc);
  if (idc < lowest.idc) {
    throw UsageError(fmt::format("this size, frame rate, bitrate and DPB need level {}.{}, not {}.{}",
                                 lowest.idc / 10, lowest.idc % 10, idc / 10, idc % 10));
  }
  return *std::ranges::find(kLevels, idc, &Level::idc);
}

}  // namespace vpipe::h264
