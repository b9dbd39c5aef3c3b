#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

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

  void wait() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return rung_; });
    rung_ = false;
  }

  void wait_for(std::chrono::microseconds limit) {
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, limit, [this] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool rung_ = false;
};

}  // namespace vpipe
