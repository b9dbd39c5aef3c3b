#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

[[nodiscard]] bool indexes_bytes_past_its_end(const AVFormatContext& input);

/// Compares what a demuxer gives with what its container says that it holds. FFmpeg takes most files that
/// are cut at a packet's edge, or that end in zeros, for files that have ended.
class StatedLength {
 public:
  /// Call it before any packet is read. `input` must outlive it.
  explicit StatedLength(AVFormatContext& input);

  /// Chooses the video to check. This may make the demuxer give packets of streams that nobody else wants.
  void follow(AVStream& video);
  void count(const AVPacket& packet);
  /// Call it after a seek, since the count of frames then proves nothing.
  void lose_count() { has_count_ = false; }

  /// Call it at the end. Returns how the input falls short, as in "it ends at 2.0 s of 4.0 s", or nothing if
  /// it is whole.
  [[nodiscard]] std::optional<std::string> shortfall() const;

 private:
  [[nodiscard]] bool is(const char* format) const;
  [[nodiscard]] bool states_only_its_duration() const;
  [[nodiscard]] std::int64_t stated_duration() const;

  AVFormatContext& input_;
  bool has_index_;  ///< The container has listed all packets from the start.
  bool has_count_ = true;
  AVStream* video_ = nullptr;
  std::int64_t frames_ = 0;
  std::int64_t video_end_ = 0;  ///< In microseconds, as is `end_`.
  std::int64_t end_ = 0;
};

}  // namespace vpipe::io
