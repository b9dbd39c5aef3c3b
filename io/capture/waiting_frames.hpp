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

  /// Before the first frame.
  void announce(const VideoFormat& format);
  /// False if it dropped a frame.
  bool push(Entry entry, std::int64_t period);

  // The encoder's side. Once it is closed and empty, these throw the error that closed it.

  /// Blocks; empty if it was closed first.
  std::optional<VideoFormat> format();
  /// Without a frame at `deadline`, and empty once it is closed.
  std::optional<Entry> pop(std::int64_t deadline);

  /// Any thread. Only the first call counts.
  void close(std::exception_ptr error = nullptr) { entries_.close(std::move(error)); }

 private:
  BoundedQueue<Entry> entries_{1};  ///< Each `push` sets its capacity. Its mutex guards the rest.
  std::optional<VideoFormat> format_;
  std::int64_t last_push_ = 0;
  bool was_popped_ = false;
};

}  // namespace vpipe::io
