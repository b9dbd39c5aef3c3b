#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/live/packet_queue.hpp"
#include "io/mux/container.hpp"
#include "io/mux/cover_boxes.hpp"

namespace vpipe::io {

/// Describes the video and audio streams that a live output gets.
struct StreamSet {
  VideoFormat format;
  std::vector<std::uint8_t> parameter_sets;
  const AVCodecParameters* sound;  ///< Null if there is none.
  bool is_paced;        ///< If it is false, the input is a file, and no segment of it may be deleted.
  HeaderExtras header;  ///< It has only what this output can hold.
};

/// libavformat's muxer, made to pass each packet on as it comes. Its times start at its first frame. The
/// calls return FFmpeg's status, since only the owner can say what a failure means.
class LiveMuxer {
 public:
  /// Throws `PermanentError` if this FFmpeg lacks it.
  LiveMuxer(Container container, const std::string& url, const StreamSet& streams);

  [[nodiscard]] AVFormatContext& context() { return *context_; }
  /// Bytes that are written to a file must pass through the result.
  [[nodiscard]] CoverBoxes& covers() { return covers_; }

  /// An index grows with the file, so only a file that `is_short` gets one.
  int write_header(Dictionary& options, bool is_short);
  /// From here on, the moment `dts` of the packets is `time` in the output. Both are microseconds.
  void set_clock(std::int64_t dts, std::int64_t time) { origin_ = dts - time; }
  /// The first packet must be a key frame.
  int write(const AVPacket& packet);
  /// Writes the frame that MP4 holds back, whose successor is to be decoded at `dts`.
  int end_frame_at(std::int64_t dts);
  /// Makes what was written playable.
  int flush();
  int finish();

 private:
  int write_now(AVPacket& packet);
  int write_held();

  Container container_;
  Owned<AVFormatContext> context_;
  CoverBoxes covers_;
  bool has_audio_;
  std::optional<std::int64_t> origin_;
  std::array<std::int64_t, 2> next_dts_{};  ///< The earliest DTS that each track allows, in its own unit.
  Owned<AVPacket> held_;                    ///< MP4 needs a frame's duration, which the next one tells.
  std::int64_t held_since_ = 0;
};

}  // namespace vpipe::io
