#pragma once

#include <cstdint>
#include <exception>
#include <optional>

#include "io/base/bounded_queue.hpp"
#include "io/base/ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// The few decoded frames that wait for the encoder. When they are too many, the oldest is dropped.
class WaitingFrames {
 public:
  struct Entry {
    Owned<AVFrame> frame{};
    std::int64_t capture = 0;
    std::int64_t epoch = 0;  ///< Rises whenever the source has been gone.
  };

  // The source's side.

  /// Call it before the first frame.
  void announce(const VideoFormat& format);
  /// Returns false if it dropped a frame. `period` is the time between the source's frames.
  bool push(Entry entry, std::int64_t period);

  // The encoder's side. Once it is closed and empty, these throw the error that closed it.

  /// Blocks for the format. Returns nothing if the queue was closed first.
  std::optional<VideoFormat> format();
  /// Returns an entry without a frame at `deadline`, and nothing once the queue is closed and empty.
  std::optional<Entry> pop(std::int64_t deadline);

  /// Any thread may call it. Only the first call counts.
  void close(std::exception_ptr error = nullptr) { entries_.close(std::move(error)); }

 private:
  BoundedQueue<Entry> entries_{1};  ///< Each `push` sets its capacity. Its mutex guards the rest.
  std::optional<VideoFormat> format_;
  std::int64_t last_push_ = 0;
  bool was_popped_ = false;
};

}  // namespace vpipe::io
