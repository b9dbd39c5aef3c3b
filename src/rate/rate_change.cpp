#include "src/rate/rate_change.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "src/h264/level.hpp"
#include "src/rate/cap_limits.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// `value`, in the proportion to `after` that it had to `before`. An `after` out of range is refused later.
std::int64_t scaled(std::int64_t value, std::int64_t before, std::int64_t after) {
  return std::clamp<std::int64_t>(value * std::clamp<std::int64_t>(after, 0, kMaxBitrate) / before, 1000,
                                  kMaxBitrate);
}

}  // namespace

Settings with_buffer(const VideoFormat& format, Settings settings) {
  if (settings.one_frame_buffer) settings.bufsize = cap_of(settings, format).value().bufsize;
  settings.one_frame_buffer = false;
  return settings;
}

Bitrates bitrates_of(const Settings& settings) {
  const auto cap = cap_of(settings);
  return cap ? Bitrates{settings.bitrate, cap->maxrate, cap->bufsize} : Bitrates{settings.bitrate};
}

Settings with_bitrates(Settings settings, const Bitrates& rates) {
  settings.bitrate = rates.bitrate;
  settings.maxrate = rates.maxrate;
  settings.bufsize = rates.bufsize;
  return settings;
}

Settings changed(const Settings& settings, const Bitrates& change) {
  const Bitrates now = bitrates_of(settings);
  if (change.bitrate && !now.bitrate)
    throw UsageError("the encoder was opened with no bitrate, so it cannot be given one");
  if ((change.maxrate || change.bufsize) && !now.maxrate)
    throw UsageError("the encoder was opened with no maxrate or bufsize, so it cannot be given a cap");
  Bitrates next{change.bitrate ? change.bitrate : now.bitrate};
  if (const auto cap = cap_of(settings)) {
    next.maxrate = change.maxrate.value_or(
        change.bitrate ? scaled(cap->maxrate, *now.bitrate, *change.bitrate) : cap->maxrate);
    next.bufsize = change.bufsize;
    if (!next.bufsize && !settings.one_frame_buffer)
      next.bufsize = scaled(cap->bufsize, cap->maxrate, *next.maxrate);
  }
  Settings result = with_bitrates(settings, next);
  validate(result);
  return result;
}

void require_reachable(const VideoFormat& format, const Settings& opened, Settings next) {
  next.peak_bitrate.reset();
  const CodingTools tools(next);
  if (tools.cap) CapLimits(format, tools, next.gop);
  // Only an IDR picture could bring another level.
  if (const int level = h264::choose_level(format, CodingTools(opened)).idc;
      h264::choose_level(format, tools).idc > level) {
    throw UsageError(fmt::format(
        "that rate or buffer is past the stream's level, {}.{}: open the encoder with a higher peak_bitrate",
        level / 10, level % 10));
  }
}

}  // namespace vpipe
