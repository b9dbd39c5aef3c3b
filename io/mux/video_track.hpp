#pragma once

#include <cstdint>
#include <optional>

#include "io/mux/container.hpp"
#include "io/mux/track_writer.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::io {

/// The SPS and PPS that a key frame starts with.
[[nodiscard]] std::span<const std::uint8_t> parameter_sets(std::span<const std::uint8_t> packet);

/// A key frame need not be one: with intra refresh it may only start a recovery.
[[nodiscard]] bool is_idr(std::span<const std::uint8_t> packet);

/// All but the parameter sets. `input_ticks` is how many a second the input's timestamps have.
void describe_video(AVStream& stream, const VideoFormat& format, const Container& container, int input_ticks);

/// Turns an encoder's packets into a container's. Their times stay microseconds on the video's timeline.
class VideoTrack {
 public:
  /// Describes the video in `stream`.
  VideoTrack(AVStream& stream, const VideoFormat& format, const Container& container, int input_ticks);

  /// Completes the description. Throws `UsageError` unless `first` has parameter sets.
  void take_header(const Packet& first);

  void write(const Packet& packet, const TrackWriter::Emit& emit);
  void finish(const TrackWriter::Emit& emit);

  /// Of the last frame so far.
  [[nodiscard]] std::int64_t end() const { return end_; }

 private:
  AVCodecParameters& parameters_;
  bool has_one_header_;
  bool holds_last_;
  std::int64_t period_;
  std::int64_t first_pts_ = 0;
  std::int64_t first_delay_ = 0;  ///< From decoding the first frame to showing it: as given, and as written.
  std::int64_t delay_ = 0;
  std::int64_t end_ = 0;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
};

}  // namespace vpipe::io
