#include "io/capture/waiting_frames.hpp"

#include <utility>

#include "io/capture/frame_supply.hpp"

namespace vpipe::io {

void WaitingFrames::announce(const VideoFormat& format) {
  const std::lock_guard lock(mutex_);
  format_ = format;
  changed_.notify_all();
}

bool WaitingFrames::push(Entry entry, std::int64_t period) {
  const auto has_room = [&] { return closed_ || std::ssize(entries_) < most_waiting_frames(period); };
  std::unique_lock lock(mutex_);
  // Neither an encoder that is opening nor a burst after a stall is overload. A burst is let through at twice
  // the source's pace; frames that come at its own pace never wait here.
  changed_.wait_until(lock, time_point_of(was_popped_ ? last_push_ + period / 2 : kForever), has_room);
  if (closed_) return true;
  const bool drops = !has_room();
  if (drops) entries_.pop_front();
  entries_.push_back(std::move(entry));
  last_push_ = now_us();
  changed_.notify_all();
  return !drops;
}

std::optional<VideoFormat> WaitingFrames::format() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || format_; });
  if (!format_ && error_) std::rethrow_exception(error_);
  return format_;
}

std::optional<WaitingFrames::Entry> WaitingFrames::pop(std::int64_t deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, time_point_of(deadline), [&] { return closed_ || !entries_.empty(); });
  if (entries_.empty() && error_) std::rethrow_exception(error_);
  if (entries_.empty()) return closed_ ? std::nullopt : std::optional(Entry());
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  was_popped_ = true;
  changed_.notify_all();
  return entry;
}

void WaitingFrames::close(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(closed_, true)) error_ = std::move(error);
  changed_.notify_all();
}

}  // namespace vpipe::io
