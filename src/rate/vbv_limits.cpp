#include "src/rate/vbv_limits.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <bit>

#include "vpipe/error.hpp"

namespace vpipe {
namespace {

std::int64_t divided_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace

VbvLimits::VbvLimits(const VideoFormat& format, const Settings& settings, const FallbackBits& fallback)
    : vbv_(cap_of(settings).value()),
      skipped_bits_(fallback.skipped),
      flat_bits_(std::max(fallback.flat, fallback.skipped)) {
  const Rational rate = busiest_rate(format);
  // Up to a sixteenth of the buffer is a reserve, and the buffer starts nine tenths full.
  const std::int64_t least_bufsize = 1000 * divided_up(flat_bits_ * std::int64_t{10} / 9 * 16 / 15 + 2, 1000);
  // Timestamps are rounded, so a sixteenth of the inflow is not counted on either.
  const std::int64_t least_inflow =
      (skipped_bits_ + divided_up(flat_bits_ - skipped_bits_, settings.gop)) * 16 / 15 + 2;
  const std::int64_t least_maxrate = 1000 * divided_up(divided_up(least_inflow * rate.num, rate.den), 1000);
  if (vbv_.maxrate < least_maxrate || vbv_.bufsize < least_bufsize) {
    throw UsageError(
        fmt::format("`maxrate = {}` and `bufsize = {}` cannot hold even blank pictures of {}x{} at {:.4g} "
                    "fps: the least is `maxrate = {}k` `bufsize = {}k`",
                    vbv_.maxrate, vbv_.bufsize, format.width, format.height, 1.0 * rate.num / rate.den,
                    least_maxrate / 1000, least_bufsize / 1000));
  }
  const std::int64_t inflow = vbv_.maxrate * rate.den / rate.num;
  key_distance_ =
      static_cast<int>(divided_up(flat_bits_ - skipped_bits_, inflow - inflow / 16 - skipped_bits_));
}

int VbvLimits::reserve(int inflow) const {
  // The cushion is for a container that rounds times to a millisecond, and for frames that suddenly come
  // closer together.
  const std::int64_t cushion = std::min(
      std::max<std::int64_t>(vbv_.maxrate / 1000, flat_bits_ + 2 * skipped_bits_), vbv_.bufsize / 16);
  return static_cast<int>(std::max<std::int64_t>(flat_bits_ - (inflow - inflow / 16), cushion));
}

int frames_in_buffer(const VideoFormat& format, const Cap& vbv) {
  const Rational rate = busiest_rate(format);
  return static_cast<int>(std::min<std::int64_t>(vbv.bufsize * rate.num / (vbv.maxrate * rate.den), 1 << 16));
}

void warn_of_small_buffer(const VideoFormat& format, const Settings& settings) {
  const auto vbv = cap_of(settings, format);
  const std::int64_t frame = settings.bitrate.value_or(0) * format.frame_rate.den / format.frame_rate.num;
  if (vbv && vbv->bufsize < frame * 9 / 10)
    spdlog::warn("`bitrate` cannot be reached: `bufsize = {}` is less than the {} bits of one frame",
                 vbv->bufsize, frame);
}

Settings fitted_to_buffer(const VideoFormat& format, Settings settings) {
  const auto vbv = cap_of(settings, format);
  if (!vbv || settings.bframes) return settings;
  const auto frames = static_cast<unsigned>(std::max(frames_in_buffer(format, *vbv), 1));
  settings.bframes = std::min(CodingTools(settings).bframes, static_cast<int>(std::bit_floor(frames)) - 1);
  return settings;
}

}  // namespace vpipe
