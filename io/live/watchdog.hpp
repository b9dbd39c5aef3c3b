#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "io/base/ffmpeg.hpp"
#include "io/base/time.hpp"

namespace vpipe::io {

/// Ends one thread's waits, in FFmpeg or out of it, when they take too long or another thread says so.
class Watchdog {
 public:
  /// What blocks from now on fails after `limit`.
  void arm(std::int64_t limit) { deadline_ = now_us() + limit; }

  /// From any thread: sleeps end now, and what blocks fails after `grace`. The earliest end counts.
  void stop(std::int64_t grace = 0);

  /// Leaves a moment to tell a server that we are going, however late it is.
  void allow_teardown();

  [[nodiscard]] const std::atomic<bool>& stopping() const { return stopping_; }
  [[nodiscard]] bool expired() const;

  /// False if it is stopping.
  bool sleep_until(std::int64_t moment);

  [[nodiscard]] AVIOInterruptCB callback();

 private:
  std::atomic<std::int64_t> deadline_ = kForever;
  std::atomic<std::int64_t> cut_off_ = kForever;
  std::atomic<std::int64_t> teardown_until_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable stopped_;
};

}  // namespace vpipe::io
