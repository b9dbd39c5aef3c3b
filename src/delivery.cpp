#include "src/delivery.hpp"

#include <utility>

namespace vpipe {

Delivery::Delivery(Route& route, Callback callback, std::shared_ptr<void> owner)
    : route_(route), callback_(std::move(callback)), thread_([this, kept = std::move(owner)] { run(); }) {}

void Delivery::run() {
  try {
    while (!stopping_) {
      if (const auto packet = route_.receive(kAtOnce)) {
        callback_(*packet);
        continue;
      }
      if (route_.drained()) break;
      reach(route_.popped());
      route_.await();
    }
  } catch (...) {
    route_.fail(std::current_exception());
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
