#include "src/pipeline/delivery.hpp"

#include <utility>

#include "src/pipeline/schedule.hpp"

namespace vpipe {

Delivery::Delivery(Session& session, Callback callback, std::shared_ptr<void> owner)
    : session_(session),
      callback_(std::move(callback)),
      thread_([this, kept = std::move(owner)] { run(); }) {}

void Delivery::run() {
  try {
    while (!stopping_) {
      if (const auto packet = session_.receive(kAtOnce)) {
        callback_(*packet);
        continue;
      }
      if (session_.drained()) break;
      reach(session_.popped());
      session_.wait_for_news();
    }
  } catch (...) {
    session_.fail(std::current_exception());
  }
  reach(Schedule::kAllPackets);
}

void Delivery::reach(std::int64_t frames) {
  const std::lock_guard lock(mutex_);
  reached_ = frames;
  progress_.notify_all();
}

bool Delivery::wait(std::int64_t frames, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return progress_.wait_until(lock, deadline, [&] { return reached_ >= frames; });
}

void Delivery::stop() {
  stopping_ = true;
  is_this_thread() ? thread_.detach() : thread_.join();
}

}  // namespace vpipe
