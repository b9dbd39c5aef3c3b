#pragma once

#include <deque>
#include <optional>

#include "io/decode/parallel_decoder.hpp"
#include "io/demux/demuxer.hpp"
#include "io/read/pulldown.hpp"
#include "io/read/skipping.hpp"
#include "io/read/timeline.hpp"

namespace vpipe::io {

/// Gives decoded frames a `pts` and a duration in microseconds on a `Timeline`. It tells the input's extras
/// how that timeline follows the stream's clock.
class TimedFrames {
 public:
  /// Decodes the first frames, to see whether they are film.
  TimedFrames(ParallelDecoder& decoder, const Demuxer& demuxer, const Skip& skip);

  /// These are the demuxer's rates, unless the frames repeat fields.
  [[nodiscard]] AVRational frame_rate() const { return pulldown_rate_.value_or(demuxer_.frame_rate()); }
  [[nodiscard]] AVRational usual_rate() const { return pulldown_rate_.value_or(demuxer_.usual_rate()); }
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const {
    return demuxer_.expected_frames(frame_rate());
  }

  /// Replaces `frame` with the next; false at the end.
  bool pull(AVFrame& frame);

 private:
  const AVFrame* peek(std::size_t index);
  std::optional<AVRational> study_pulldown();
  [[nodiscard]] std::optional<double> origin() const;
  [[nodiscard]] AVRational coded_rate() const;
  Timeline::Evidence evidence_on(double timestamp);
  [[nodiscard]] std::optional<double> timestamp_of(const AVFrame& frame) const;

  ParallelDecoder& decoder_;
  const Demuxer& demuxer_;
  Extras& extras_;
  Skip skip_;
  bool is_stored_;
  double tick_;
  std::deque<Owned<AVFrame>> ahead_;
  Pulldown pulldown_;
  std::optional<AVRational> pulldown_rate_;
  std::int64_t studied_;  ///< Counts the frames in `ahead_` that were decoded only to study the pulldown.
  TimelineShape shape_;
  Timeline timeline_;
  double last_timestamp_ = 0;
  std::optional<std::int64_t> last_repair_;
};

}  // namespace vpipe::io
