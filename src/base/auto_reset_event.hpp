#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "src/base/clock.hpp"

namespace vpipe {

/// Lets one thread sleep until another has put something in a lock-free queue. The event stays set until a
/// wait has seen it.
class AutoResetEvent {
 public:
  void set() {
    const std::lock_guard lock(mutex_);
    is_set_ = true;
    wake_.notify_one();
  }

  /// False if the deadline came first.
  bool wait(Clock::time_point deadline = kNever) {
    std::unique_lock lock(mutex_);
    // A wait that has expired would still cost a system call.
    if (deadline > Clock::now()) wake_.wait_until(lock, deadline, [this] { return is_set_; });
    return std::exchange(is_set_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_set_ = false;
};

}  // namespace vpipe
