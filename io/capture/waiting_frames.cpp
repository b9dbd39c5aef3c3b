#include "io/capture/waiting_frames.hpp"

#include "io/capture/frame_source.hpp"

namespace vpipe::io {

void WaitingFrames::announce(const VideoFormat& format) {
  auto queue = entries_.lock();
  format_ = format;
  queue.notify();
}

bool WaitingFrames::push(Entry entry, std::int64_t period) {
  auto queue = entries_.lock();
  queue.set_capacity(most_waiting_frames(period));
  // Neither an encoder that is opening nor a burst after a stall is overload. A burst is let through at twice
  // the source's pace; frames that come at its own pace never wait here.
  queue.wait_for_room(was_popped_ ? last_push_ + period / 2 : kForever);
  if (queue.is_closed()) return true;
  const bool drops = queue.is_full();
  if (drops) queue.pop_front();
  queue.push_back(std::move(entry));
  last_push_ = now_us();
  return !drops;
}

std::optional<VideoFormat> WaitingFrames::format() {
  auto queue = entries_.lock();
  queue.wait([&] { return format_.has_value(); });
  if (!format_) queue.throw_if_failed();
  return format_;
}

std::optional<WaitingFrames::Entry> WaitingFrames::pop(std::int64_t deadline) {
  auto queue = entries_.lock();
  queue.wait_for_item(deadline);
  if (queue.is_empty()) {
    queue.throw_if_failed();
    return queue.is_closed() ? std::nullopt : std::optional(Entry());
  }
  was_popped_ = true;
  return queue.pop_front();
}

}  // namespace vpipe::io
