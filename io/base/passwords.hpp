#pragma once

#include <string>

#include "io/base/url.hpp"

namespace vpipe::io {

/// Parses as `Url::parse` does, but throws a `UsageError` with advice where that gives nothing.
[[nodiscard]] Url require_url(const std::string& text);

/// Returns the text that FFmpeg must be given, so that it finds the host and the password that we do. Throws
/// `UsageError` if there is no such text.
[[nodiscard]] std::string url_for_ffmpeg(const std::string& text);

}  // namespace vpipe::io
