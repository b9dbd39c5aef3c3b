#pragma once

#include <memory>

#include "io/mux/track_writer.hpp"

namespace vpipe::io {

/// Returns a writer that converts text subtitles to `codec`, or null if this FFmpeg cannot do that.
[[nodiscard]] std::unique_ptr<TrackWriter> open_text_track(const Track& track, AVCodecID codec);

}  // namespace vpipe::io
