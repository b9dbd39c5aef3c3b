#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "io/ffmpeg.hpp"

namespace vpipe::io {

/// Hands decoded frames from one thread to another, by reference, and holds a bounded number.
class FrameQueue {
 public:
  /// At first it holds `head_start` frames more.
  explicit FrameQueue(std::size_t capacity, std::size_t head_start = 0);

  /// Empties `frame` into the queue; blocks while that is full. False once it is closed.
  bool push(AVFrame& frame);

  /// Replaces `frame` with the oldest; blocks while there is none. When the queue is closed and empty, it
  /// throws the error that closed it or returns false.
  bool pop(AVFrame& frame);

  /// Any thread. Only the first call counts.
  void close(std::exception_ptr error = nullptr);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t capacity_;
  std::vector<Owned<AVFrame>> ring_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
  bool closed_ = false;
  std::exception_ptr error_;
};

}  // namespace vpipe::io
