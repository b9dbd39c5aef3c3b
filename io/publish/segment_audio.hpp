#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// The audio of live HLS segments. It comes later than its video, so at a break it would leave a hole or run
/// backwards, and Chromium stops at either. This makes it meet the video's ends. Times are the feed's.
class SegmentAudio {
 public:
  /// `sound` is AAC, or null if there is none.
  SegmentAudio(const AVCodecParameters* sound, std::function<void(const AVPacket&)> write);

  /// Holds the packet until the next frame tells whether there was an outage.
  void push(const AVPacket& packet) { held_.push_back(own(av_packet_clone(&packet))); }

  /// Writes what starts before `until`.
  void write_until(std::int64_t until);

  /// Writes the audio up to where the video breaks off, with silence for what has not come.
  void end_at(std::int64_t end);

  /// The video goes on here. Earlier audio, such as the silence that fills an outage, belongs to no segment.
  void resume_at(std::int64_t start) { end_ = start; }

 private:
  void fill_until(std::int64_t until);

  std::function<void(const AVPacket&)> write_;
  Owned<AVPacket> silence_;  ///< One AAC frame of silence.
  std::deque<Owned<AVPacket>> held_;
  std::int64_t end_ = 0;  ///< The end of what has been written.
};

}  // namespace vpipe::io
