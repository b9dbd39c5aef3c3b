// spdlog is slow to compile, so the rest of io/ reaches it through these.
#pragma once

#include <cstdint>
#include <string>

namespace vpipe::io {

/// Something that only explains how the work was done.
void log_detail(const std::string& message);

/// Something that was done on purpose, and that the user may not expect.
void log_note(const std::string& message);

/// Something that makes the output differ from what the user wants.
void log_warning(const std::string& message);

/// What messages call an input: it holds no password.
std::string input_name(const std::string& input);

/// As in "12.3 s".
std::string seconds_text(std::int64_t microseconds);

/// The last error that FFmpeg logged on this thread since the previous call, which often says more than its
/// status code. Empty without `capture_ffmpeg_log`.
std::string take_ffmpeg_complaint();

}  // namespace vpipe::io
