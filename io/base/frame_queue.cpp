#include "io/base/frame_queue.hpp"

namespace vpipe::io {

bool FrameQueue::push(AVFrame& frame) {
  auto queued = own(av_frame_alloc());
  av_frame_move_ref(queued.get(), &frame);
  return frames_.push(std::move(queued));
}

bool FrameQueue::pop(AVFrame& frame) {
  av_frame_unref(&frame);
  const auto oldest = frames_.pop();
  if (!oldest) return false;
  av_frame_move_ref(&frame, oldest->get());
  if (++popped_ == capacity_ + head_start_) frames_.lock().set_capacity(capacity_);
  return true;
}

}  // namespace vpipe::io
