#pragma once

#include <cstdint>
#include <optional>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Returns a timestamp of the stream `video` at which a backward seek leads to two key frames no later than
/// `latest`. Returns nothing if there is none after `first`, or if the input's clock starts again on the way.
/// Both times are microseconds. It leaves `input` at any place.
[[nodiscard]] std::optional<std::int64_t> find_seek_point(AVFormatContext& input, int video,
                                                          std::int64_t first, std::int64_t latest);

}  // namespace vpipe::io
