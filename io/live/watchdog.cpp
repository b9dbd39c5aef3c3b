#include "io/live/watchdog.hpp"

#include <algorithm>

namespace vpipe::io {

void Watchdog::stop(std::int64_t grace) {
  const std::lock_guard lock(mutex_);
  cut_off_ = std::min(cut_off_.load(), now_us() + grace);
  stopping_ = true;
  stopped_.notify_all();
}

void Watchdog::allow_teardown() {
  teardown_until_ = now_us() + 50 * kMillisecond;
}

bool Watchdog::expired() const {
  return now_us() >= std::max(std::min(deadline_.load(), cut_off_.load()), teardown_until_.load());
}

bool Watchdog::sleep_until(std::int64_t moment) {
  std::unique_lock lock(mutex_);
  return !stopped_.wait_until(lock, time_point_of(moment), [&] { return stopping_.load(); });
}

AVIOInterruptCB Watchdog::callback() {
  return {[](void* self) { return static_cast<const Watchdog*>(self)->expired() ? 1 : 0; }, this};
}

}  // namespace vpipe::io
