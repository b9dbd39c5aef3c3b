#pragma once

#include <string>

#include "vpipe/export.h"

namespace vpipe::io {

/// `text` with each of its URLs as `shown_name` gives it.
[[nodiscard]] VPIPE_API std::string without_passwords(const std::string& text);

/// Takes FFmpeg's log, for the whole process, off stderr: its warnings go to spdlog at the debug level,
/// without passwords, and its errors explain ours and reveal damage that a `Reader` would otherwise miss.
/// Call it before any other thread uses FFmpeg.
VPIPE_API void capture_ffmpeg_log();

}  // namespace vpipe::io
