#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/mux/container.hpp"
#include "io/mux/track_writer.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::io {

/// Returns the parameter sets that a key frame starts with.
[[nodiscard]] std::span<const std::uint8_t> parameter_sets(std::span<const std::uint8_t> packet,
                                                           Standard codec);

/// Returns the packet without the parameter sets at its start, if they are those of `video`'s header.
[[nodiscard]] std::span<const std::uint8_t> without_header(std::span<const std::uint8_t> packet,
                                                           const AVCodecParameters& video, Standard codec);

/// A key frame need not be an IDR picture: with intra refresh it may only start a recovery.
[[nodiscard]] bool is_idr(std::span<const std::uint8_t> packet, Standard codec);

/// Returns the name of RFC 6381 for the video that has these parameter sets, or nothing if they lack an SPS.
[[nodiscard]] std::string codec_string(std::span<const std::uint8_t> sets, Standard codec);

/// Gives a muxer's stream the mastering display and the light levels of `format`, if it has any.
void add_hdr_metadata(AVStream& stream, const VideoFormat& format);

/// Fills in all of `stream` but the parameter sets. `input_ticks` is the number of ticks a second in the
/// input's timestamps.
void describe_video(AVStream& stream, const VideoFormat& format, const Container& container, int input_ticks);

/// Turns an encoder's packets into a container's. Their times stay microseconds on the video's timeline.
class VideoTrack {
 public:
  /// Describes the video in `stream`.
  VideoTrack(AVStream& stream, const VideoFormat& format, const Container& container, int input_ticks);

  /// Completes the description. Throws `UsageError` unless `first` has parameter sets.
  void take_header(const Packet& first);

  void write(const Packet& packet, const TrackWriter::Emit& emit);
  /// Emits the packet that is held, so that a fragment ends just where `next` begins.
  void end_fragment(const Packet& next, const TrackWriter::Emit& emit);
  void finish(const TrackWriter::Emit& emit);

  /// Returns the time at which the last frame so far ends.
  [[nodiscard]] std::int64_t end() const { return end_; }

 private:
  AVCodecParameters& parameters_;
  Standard codec_;
  bool has_one_header_;
  bool holds_last_;
  std::int64_t period_;
  std::int64_t first_pts_ = 0;
  /// The time from decoding the first frame to showing it, as the encoder gave it. `delay_` is the one that
  /// is written.
  std::int64_t first_delay_ = 0;
  std::int64_t delay_ = 0;
  std::int64_t end_ = 0;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
};

}  // namespace vpipe::io
