#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Timestamps in libvpipe-io are microseconds from the first frame.
inline constexpr std::int64_t kPtsPerSecond = 1'000'000;

/// The frames that a player shows of a video, as 8-bit 4:2:0 pictures of one even size.
///
/// It decodes a few frames ahead on threads of its own. One thread at a time may call `next` and `copy_to`;
/// any thread may call the rest. What it changes or cannot honour in the input, it logs.
class Reader {
 public:
  /// Blocks until the first frame is decoded, and throws `Error` if there is none. `input` is a file's name,
  /// `scheme://...`, or "-" for standard input. No more than `max_frames` are read.
  explicit Reader(const std::string& input, std::optional<std::int64_t> max_frames = {});

  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  [[nodiscard]] const VideoFormat& format() const;

  /// The container's estimate of how many frames `next` will give.
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;

  /// Blocks for the next frame and gives its timestamp, which is later than the last. Empty at the end.
  [[nodiscard]] std::optional<std::int64_t> next();

  /// Writes the frame that `next` gave into `picture`, which has the size of `format`.
  void copy_to(const MutablePicture& picture);

  /// Ends the video here, even if `next` is waiting for a pipe or the network.
  void stop();

  /// How often the input was found damaged so far. Damage does not end the video.
  [[nodiscard]] std::int64_t decode_errors() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
