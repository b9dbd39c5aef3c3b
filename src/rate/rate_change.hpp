#pragma once

#include "vpipe/settings.hpp"

namespace vpipe {

/// Returns `settings` with a `bufsize` in place of `one_frame_buffer`. Everything behind `Encoder` takes
/// settings in this form, except for `changed`.
Settings with_buffer(const VideoFormat& format, Settings settings);

/// Returns the rates, with the VBV's defaults filled in.
Bitrates bitrates_of(const Settings& settings);

Settings with_bitrates(Settings settings, const Bitrates& rates);

/// Returns `settings` as `Encoder::set_bitrate(change)` leaves them. Throws `UsageError` if they are invalid.
Settings changed(const Settings& settings, const Bitrates& change);

}  // namespace vpipe
