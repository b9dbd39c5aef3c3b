#pragma once

#include <exception>
#include <utility>

#include "io/base/bounded_queue.hpp"
#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Hands decoded frames from one thread to another without copying their pixels. It drops none.
class FrameQueue {
 public:
  /// The queue has room for `head_start` frames more, until `capacity + head_start` frames have been taken.
  explicit FrameQueue(std::size_t capacity, std::size_t head_start = 0)
      : frames_(capacity + head_start), capacity_(capacity), head_start_(head_start) {}

  /// Empties `frame` into the queue, and blocks while the queue is full. Returns false once it is closed.
  bool push(AVFrame& frame);

  /// Blocks for the oldest frame, and moves it into `frame`. When the queue is closed and empty, this throws
  /// the error that closed it or returns false. One thread at a time may call it.
  bool pop(AVFrame& frame);

  /// Any thread may call it. Only the first call counts.
  void close(std::exception_ptr error = nullptr) { frames_.close(std::move(error)); }

 private:
  BoundedQueue<Owned<AVFrame>> frames_;
  std::size_t capacity_;
  std::size_t head_start_;
  std::size_t popped_ = 0;
};

}  // namespace vpipe::io
