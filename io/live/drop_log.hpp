#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "io/base/time.hpp"

namespace vpipe::io {

/// Counts dropped frames, and warns of them at once and then ever more rarely. Any thread may call it.
class DropLog {
 public:
  explicit DropLog(std::string name) : name_(std::move(name)) {}

  /// If `cause` is null, the frames are counted without a warning.
  void add(int frames, const char* cause);

  [[nodiscard]] std::int64_t count() const {
    const std::lock_guard lock(mutex_);
    return count_;
  }

 private:
  std::string name_;
  mutable std::mutex mutex_;
  std::int64_t count_ = 0;
  std::int64_t next_warning_ = 0;
  std::int64_t pause_ = 10 * kSecond;
};

}  // namespace vpipe::io
