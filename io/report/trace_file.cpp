#include "vpipe/io/trace_file.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "vpipe/io/paths.hpp"

namespace vpipe::io {

TraceFile::TraceFile(const std::string& path) {
  if (path.empty()) return;
  require_no_video_at(path);
  file_.emplace(path);
  trace_.emplace([this](std::string_view text) { file_->write(text); });
  rescue_.emplace([this] { close_or_warn(); });
}

TraceFile::~TraceFile() {
  close_or_warn();
}

void TraceFile::close() {
  const std::lock_guard lock(mutex_);
  if (!trace_ || std::exchange(is_closed_, true)) return;
  const std::int64_t lost = trace_->close();
  if (trace_->has_frames()) file_->publish();
  if (lost > 0) spdlog::warn("the trace was written too slowly, so {} events are left out", lost);
}

void TraceFile::close_or_warn() {
  try {
    close();
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
  }
}

}  // namespace vpipe::io
