#pragma once

#include <functional>
#include <string_view>

#include "vpipe/c/export.h"

namespace vpipe {

enum class LogLevel { debug, info, warning, error };

/// Takes one line. It is called from any thread, one call at a time, and must not call vpipe.
using LogHandler = std::function<void(LogLevel, std::string_view)>;

/// vpipe logs to spdlog's default logger. This makes that logger call `handler`, from `least` up; an empty
/// one drops every line. Any thread; once it returns, the last handler is no longer running.
VPIPE_API void set_log_handler(LogHandler handler, LogLevel least = LogLevel::info);

}  // namespace vpipe
