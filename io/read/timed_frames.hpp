#pragma once

#include <optional>

#include "decode/decoding_team.hpp"
#include "read/demuxer.hpp"
#include "read/timeline.hpp"

namespace vpipe::io {

/// Decoded frames whose `pts` and duration are microseconds on a `Timeline`. It tells the input's extras how
/// that follows the stream's clock.
class TimedFrames {
 public:
  TimedFrames(DecodingTeam& team, const Demuxer& demuxer);

  /// Replaces `frame` with the next; false at the end.
  bool pull(AVFrame& frame);

 private:
  [[nodiscard]] std::optional<double> timestamp_of(const AVFrame& frame) const;

  DecodingTeam& team_;
  Extras& extras_;
  bool has_timestamps_;
  TimelineShape shape_;
  Timeline timeline_;
  Owned<AVFrame> next_ = own(av_frame_alloc());  ///< Empty unless we had to look ahead.
};

}  // namespace vpipe::io
