#pragma once

#include <memory>
#include <string>

#include "io/mux/container.hpp"
#include "io/mux/track_writer.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Copies the track, or converts it and logs that; null if it can do neither. `input` is for messages.
[[nodiscard]] std::unique_ptr<TrackWriter> open_track(const Track& track, const std::string& input,
                                                      const Container& container, Audio audio);

}  // namespace vpipe::io
