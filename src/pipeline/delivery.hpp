#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "src/pipeline/session.hpp"

namespace vpipe {

/// Drains a stream into a callback, on a thread of its own, so that a slow one holds up no other stream.
class Delivery {
 public:
  using Callback = std::function<void(const Packet&)>;

  /// The thread holds `owner`, which holds all the rest, until it ends.
  Delivery(Session& session, Callback callback, std::shared_ptr<void> owner);

  [[nodiscard]] bool is_this_thread() const { return thread_.get_id() == std::this_thread::get_id(); }

  /// Waits until the callback has had all that the first `frames` give, or the stream has ended or failed.
  bool wait(std::int64_t frames, Clock::time_point deadline);

  /// Call it once, after the session was stopped and before that is destroyed. No callback starts afterwards.
  /// It waits for a callback that is running, unless that is the caller.
  void stop();

 private:
  void run();
  void reach(std::int64_t frames);

  Session& session_;
  Callback callback_;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::int64_t reached_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace vpipe
