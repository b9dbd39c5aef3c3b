#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "bindings/python/native.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/engine.hpp"

namespace vpipe::python {

/// An encoder that any thread may close, whatever the others are doing with it.
class SharedEncoder {
 public:
  SharedEncoder(const io::Engine& engine, const VideoFormat& format, const Settings& settings)
      : format_(format),
        settings_(settings),
        encoder_(std::make_unique<Encoder>(engine.open(format, settings))) {}

  /// Call it without the GIL. `work` must not wait for longer than `kTick`.
  template <class Work>
  auto use(Work work) {
    const std::shared_lock lock(mutex_);
    try {
      if (!is_closed_) return work(*encoder_);
    } catch (const Error&) {
      if (!is_closed_) throw;
    }
    throw UsageError("the encoder is closed");
  }

  /// Call it before the first frame.
  void move_to(const io::Engine& engine) {
    auto moved = std::make_unique<Encoder>(engine.open(format_, settings_));
    const std::lock_guard lock(mutex_);
    if (encoder_) encoder_.swap(moved);
  }

  void close() {
    if (getpid() != owner_) return;  // A thread that the fork left behind may hold the lock.
    is_closed_ = true;
    if (const std::shared_lock lock(mutex_); encoder_) encoder_->cancel();
    const std::lock_guard lock(mutex_);
    encoder_.reset();
  }

  [[nodiscard]] bool is_closed() const { return is_closed_; }
  [[nodiscard]] const VideoFormat& format() const { return format_; }

  /// Counted here, where no KeyboardInterrupt can come between a call and its count.
  std::atomic<std::int64_t> submitted = 0;
  std::atomic<std::int64_t> received = 0;

 private:
  VideoFormat format_;
  Settings settings_;
  pid_t owner_ = getpid();
  std::atomic<bool> is_closed_ = false;
  std::shared_mutex mutex_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace vpipe::python
