#include "src/hevc/level.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>

#include "src/image/geometry.hpp"
#include "vpipe/error.hpp"

namespace vpipe::hevc {
namespace {

// In the order of preference.
constexpr std::array<Level, 21> kLevels{{
    {10, false, 36864, 552960, 128, 350, 2},
    {20, false, 122880, 3686400, 1500, 1500, 2},
    {21, false, 245760, 7372800, 3000, 3000, 2},
    {30, false, 552960, 16588800, 6000, 6000, 2},
    {31, false, 983040, 33177600, 10000, 10000, 2},
    {40, false, 2228224, 66846720, 12000, 12000, 4},
    {41, false, 2228224, 133693440, 20000, 20000, 4},
    {40, true, 2228224, 66846720, 30000, 30000, 4},
    {41, true, 2228224, 133693440, 50000, 50000, 4},
    {50, false, 8912896, 267386880, 25000, 25000, 6},
    {51, false, 8912896, 534773760, 40000, 40000, 8},
    {52, false, 8912896, 1069547520, 60000, 60000, 8},
    {50, true, 8912896, 267386880, 100000, 100000, 4},
    {51, true, 8912896, 534773760, 160000, 160000, 4},
    {52, true, 8912896, 1069547520, 240000, 240000, 4},
    {60, false, 35651584, 1069547520, 60000, 60000, 8},
    {61, false, 35651584, 2139095040, 120000, 120000, 8},
    {62, false, 35651584, 4278190080, 240000, 240000, 6},
    {60, true, 35651584, 1069547520, 240000, 240000, 4},
    {61, true, 35651584, 2139095040, 480000, 480000, 4},
    {62, true, 35651584, 4278190080, 800000, 800000, 4},
}};

std::int64_t luma_samples(const VideoFormat& format) {
  return std::int64_t{256} * Geometry(format.width, format.height).macroblocks();
}

std::int64_t raw_picture_bits(const VideoFormat& format) {
  return luma_samples(format) * format.bit_depth * (format.grey ? 2 : 3) / 2;
}

int max_dpb_size(const Level& level, const VideoFormat& format) {  // A.4.2
  const std::int64_t quarters = 4 * luma_samples(format);
  const std::int64_t most = level.max_picture_samples;
  return quarters <= most ? 16 : quarters <= 2 * most ? 12 : quarters <= 3 * most ? 8 : 6;
}

bool holds_pictures(const Level& level, const VideoFormat& format, const Tools& tools) {  // A.4.1, A.4.2
  const Geometry size(format.width, format.height);
  const std::int64_t side = std::max(size.coded_width(), size.coded_height());
  const Rational rate = busiest_rate(format);
  return luma_samples(format) <= level.max_picture_samples && side * side <= 8 * level.max_picture_samples &&
         tools.buffered_pictures() <= max_dpb_size(level, format) &&
         luma_samples(format) * rate.num <= level.max_samples_per_second * rate.den;
}

/// Lossless video is taken to have half the bits of its samples.
bool holds_bits(const Level& level, const VideoFormat& format, const Tools& tools) {
  const Rational rate = busiest_rate(format);
  const Cap cap =
      tools.lossless ? Cap{raw_picture_bits(format) / 2 * rate.num / rate.den, 0} : tools.highest_cap();
  return cap.maxrate <= std::int64_t{1000} * level.max_bitrate &&
         cap.bufsize <= std::int64_t{1000} * level.max_cpb;
}

}  // namespace

int Level::largest_picture(const VideoFormat& format, double seconds) const {
  const auto own = static_cast<double>(luma_samples(format));
  const double samples =
      std::max(own, static_cast<double>(max_samples_per_second) * std::max(seconds, 1.0 / 300));
  return static_cast<int>(
      std::min(static_cast<double>(raw_picture_bits(format)) * samples / own / min_compression, 1e9));
}

bool is_level(int number) {
  return std::ranges::count(kLevels, number, &Level::number) != 0;
}

Level choose_level(const VideoFormat& format, const Tools& tools) {
  const auto holds = [&](const Level& level) {
    return (level.number == kLevels.back().number && level.high_tier) ||
           (holds_pictures(level, format, tools) && holds_bits(level, format, tools));
  };
  const auto found = std::ranges::find_if(kLevels, [&](const Level& level) {
    return level.number == tools.level.value_or(level.number) && holds(level);
  });
  if (found != kLevels.end()) return *found;
  const int needed = std::ranges::find_if(kLevels, holds)->number;
  const int named = tools.level.value_or(0);
  throw UsageError(fmt::format("this size, frame rate, bitrate and DPB need level {}.{}, not {}.{}",
                               needed / 10, needed % 10, named / 10, named % 10));
}

void require_room_to_recover(const VideoFormat& format, const Tools& tools) {
  const int most = max_dpb_size(kLevels.back(), format) - 2;
  if (tools.recovery_frames <= most) return;
  throw UsageError(fmt::format("at {}x{}, HEVC allows at most {} recovery_frames, not {}", format.width,
                               format.height, most, tools.recovery_frames));
}

}  // namespace vpipe::hevc
