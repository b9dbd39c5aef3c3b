#pragma once

#include "vpipe/settings.hpp"

namespace vpipe {

/// `settings` with a `bufsize` in place of `one_frame_buffer`. All behind `Encoder` and `changed` takes
/// these.
Settings with_buffer(const VideoFormat& format, Settings settings);

/// With a cap's defaults filled in.
Bitrates bitrates_of(const Settings& settings);

Settings with_bitrates(Settings settings, const Bitrates& rates);

/// `settings` as `Encoder::set_bitrate(change)` leaves them. Throws `UsageError` if they would not be valid.
Settings changed(const Settings& settings, const Bitrates& change);

}  // namespace vpipe
