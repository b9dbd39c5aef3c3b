#pragma once

#include <deque>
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
  Timeline::Evidence evidence_on(double timestamp);
  [[nodiscard]] std::optional<double> timestamp_of(const AVFrame& frame) const;

  DecodingTeam& team_;
  Extras& extras_;
  bool has_timestamps_;
  bool is_stored_;
  TimelineShape shape_;
  Timeline timeline_;
  std::deque<Owned<AVFrame>> ahead_;
  double last_timestamp_ = 0;
  std::optional<std::int64_t> last_repair_;
};

}  // namespace vpipe::io
