#pragma once

#include <string>

#include "vpipe/c/export.h"

namespace vpipe::io {

/// Returns `text` with each of its URLs as `shown_name` gives it.
[[nodiscard]] VPIPE_API std::string without_passwords(const std::string& text);

/// Takes FFmpeg's log off stderr, for the whole process. Its warnings go to spdlog at the debug level,
/// without passwords. Its errors explain vpipe's own, and reveal damage that a `Reader` would otherwise miss.
/// Call it before any other thread uses FFmpeg.
VPIPE_API void capture_ffmpeg_log();

}  // namespace vpipe::io
