// From x264enc's terms to vpipe's.

#pragma once

#include "bindings/gstreamer/options.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::gst {

[[nodiscard]] bool wants_low_latency(const Options& options);
[[nodiscard]] bool wants_cabac(const Options& options);

/// As in x264enc, a profile or a tune that rules out B-frames overrides `bframes`.
[[nodiscard]] Settings settings_for(const Options& options, const Rate& rate, Profile profile,
                                    Rational frame_rate);

/// At most so many frames must follow one before libavcodec gives its packet.
[[nodiscard]] int libavcodec_delay(const Settings& settings);

}  // namespace vpipe::gst
