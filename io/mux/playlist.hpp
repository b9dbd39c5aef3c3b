#pragma once

#include <filesystem>
#include <string>

namespace vpipe::io {

/// What the names of an HLS playlist's segments start with.
[[nodiscard]] std::string segment_prefix(const std::filesystem::path& playlist);

/// An HLS `playlist` whose last segment makes it last `seconds`. libavformat adds up that segment's frames,
/// and so misses their pauses and any audio after them.
[[nodiscard]] std::string with_length(const std::string& playlist, double seconds);

}  // namespace vpipe::io
