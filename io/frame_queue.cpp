#include "io/frame_queue.hpp"

#include <utility>

namespace vpipe::io {

FrameQueue::FrameQueue(std::size_t capacity, std::size_t head_start)
    : capacity_(capacity), ring_(capacity + head_start) {
  for (auto& frame : ring_) frame = own(av_frame_alloc());
}

bool FrameQueue::push(AVFrame& frame) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return closed_ || pushed_ - popped_ < (popped_ < ring_.size() ? ring_.size() : capacity_);
  });
  if (closed_) return false;
  av_frame_move_ref(ring_[pushed_++ % ring_.size()].get(), &frame);
  changed_.notify_all();
  return true;
}

bool FrameQueue::pop(AVFrame& frame) {
  av_frame_unref(&frame);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || popped_ < pushed_; });
  if (popped_ == pushed_) {
    if (error_) std::rethrow_exception(error_);
    return false;
  }
  av_frame_move_ref(&frame, ring_[popped_++ % ring_.size()].get());
  changed_.notify_all();
  return true;
}

void FrameQueue::close(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(closed_, true)) error_ = std::move(error);
  changed_.notify_all();
}

}  // namespace vpipe::io
