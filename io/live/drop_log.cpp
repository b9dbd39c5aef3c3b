#include "io/live/drop_log.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace vpipe::io {

void DropLog::add(int frames, const char* cause) {
  if (frames == 0) return;
  const std::lock_guard lock(mutex_);
  count_ += frames;
  if (cause == nullptr || now_us() < next_warning_) return;
  spdlog::warn("{}: {}, so frames are dropped: {} so far", name_, cause, count_);
  next_warning_ = now_us() + pause_;
  pause_ = std::min(2 * pause_, 600 * kSecond);
}

}  // namespace vpipe::io
