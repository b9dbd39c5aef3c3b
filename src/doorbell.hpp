#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "src/clock.hpp"

namespace vpipe {

/// Lets one thread sleep until others have put something in a lock-free queue. A ring is kept until it is
/// heard.
class Doorbell {
 public:
  void ring() {
    const std::lock_guard lock(mutex_);
    rung_ = true;
    wake_.notify_one();
  }

  /// False if the deadline came first.
  bool wait(Clock::time_point deadline = kNever) {
    std::unique_lock lock(mutex_);
    wake_.wait_until(lock, deadline, [this] { return rung_; });
    return std::exchange(rung_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool rung_ = false;
};

}  // namespace vpipe
