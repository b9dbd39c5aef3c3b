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
  /// Makes whatever blocks from now on fail after `limit`.
  void arm(std::int64_t limit) { deadline_ = now_us() + limit; }

  /// Ends sleeps at once, and makes whatever blocks fail after `grace`. Any thread may call it, and the
  /// earliest end counts.
  void stop(std::int64_t grace = 0);

  /// Allows a moment to tell a server that the connection is closing, even after the watchdog has expired.
  void allow_teardown();

  [[nodiscard]] const std::atomic<bool>& stopping() const { return stopping_; }
  [[nodiscard]] bool expired() const;

  /// Returns false, at once, if the watchdog is stopping.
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
