// FFmpeg learns a stream's tracks from its first seconds, and so misses audio that starts later.
#pragma once

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Whether the input has an audio track of unknown format, or none at all in a container that declares no
/// tracks.
[[nodiscard]] bool may_have_late_audio(const AVFormatContext& input);

/// Reads on until that no longer holds, or to the end, and describes the audio that it meets.
void find_late_audio(AVFormatContext& input);

}  // namespace vpipe::io
