#pragma once

#include <string>

namespace vpipe::io {

/// An HLS `playlist` whose last segment makes it last `seconds`. libavformat adds up that segment's frames,
/// and so misses their pauses and any audio after them.
[[nodiscard]] std::string with_length(const std::string& playlist, double seconds);

}  // namespace vpipe::io
