#pragma once

#include <string>

#include "io/base/url.hpp"

namespace vpipe::io {

/// As `Url::parse`, but it throws `UsageError` with advice.
[[nodiscard]] Url require_url(const std::string& text);

/// What FFmpeg must be given, so that it finds the host and the password that we do. Throws `UsageError` if
/// there is no such text.
[[nodiscard]] std::string url_for_ffmpeg(const std::string& text);

}  // namespace vpipe::io
