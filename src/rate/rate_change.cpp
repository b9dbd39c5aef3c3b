#include "src/rate/rate_change.hpp"

#include <algorithm>

#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// Scales `value` by `after` over `before`. An `after` that is out of range is refused later.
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
  const auto vbv = cap_of(settings);
  return vbv ? Bitrates{settings.bitrate, vbv->maxrate, vbv->bufsize} : Bitrates{settings.bitrate};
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
    throw UsageError("the encoder was opened with no maxrate or bufsize, so it cannot be given either");
  Bitrates next{change.bitrate ? change.bitrate : now.bitrate};
  if (const auto vbv = cap_of(settings)) {
    next.maxrate = change.maxrate.value_or(
        change.bitrate ? scaled(vbv->maxrate, *now.bitrate, *change.bitrate) : vbv->maxrate);
    next.bufsize = change.bufsize;
    if (!next.bufsize && !settings.one_frame_buffer)
      next.bufsize = scaled(vbv->bufsize, vbv->maxrate, *next.maxrate);
  }
  Settings result = with_bitrates(settings, next);
  validate(result);
  return result;
}

}  // namespace vpipe
