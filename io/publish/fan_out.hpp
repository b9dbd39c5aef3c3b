#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "io/capture/live_audio.hpp"
#include "io/publish/live_output.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::io {

/// Gives each packet of a feed, and the audio that goes with it, to all its outputs.
class FanOut {
 public:
  /// Throws `Error` if an output can never be written. `sound` must outlive it.
  FanOut(const std::vector<std::string>& outputs, const PublishOptions& options, LiveAudio& sound);

  [[nodiscard]] bool has_url() const;
  /// Whether a frame starts a segment of any output, if the one before it was at `last_pts`.
  [[nodiscard]] bool starts_segment(std::int64_t last_pts, std::int64_t pts) const;

  /// Call it once, before `write`. `input` is the source's name.
  void start(const std::string& input, const VideoFormat& format, const HeaderExtras& header,
             LiveOutput::Policy policy);
  /// The packet's times lie `origin` behind those of the sound.
  void write(const Packet& packet, std::int64_t origin);
  /// Writes the sound of the last frames.
  void finish();

  // Any thread may call these.

  /// See `LiveOutput`.
  void close(std::int64_t grace);
  [[nodiscard]] bool wait_until(std::int64_t deadline) const;
  [[nodiscard]] std::vector<OutputStatus> status() const;
  /// Returns the size of the largest output.
  [[nodiscard]] std::int64_t bytes() const;
  /// Whether there are outputs, and none ever took anything.
  [[nodiscard]] bool all_failed() const;

 private:
  void announce(const Packet& key);
  void push_sound(std::int64_t until);
  void push(const AVPacket& packet);

  Standard codec_;
  LiveAudio& sound_;
  std::list<LiveOutput> outputs_;
  std::string input_;
  VideoFormat format_;
  std::vector<HeaderExtras> headers_;  ///< There is one for each output.
  bool is_paced_ = true;
  /// The start, in microseconds since 1970. A file that is not paced counts as taken from then on.
  std::int64_t began_ = 0;
  std::int64_t origin_ = 0;
  std::int64_t end_ = 0;  ///< The end of the video so far.
  std::optional<const AVCodecParameters*> announced_sound_;
};

}  // namespace vpipe::io
