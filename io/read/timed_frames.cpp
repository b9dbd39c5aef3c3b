#include "read/timed_frames.hpp"

#include <cmath>

namespace vpipe::io {

TimedFrames::TimedFrames(DecodingTeam& team, const Demuxer& demuxer)
    : team_(team),
      extras_(*demuxer.extras()),
      has_timestamps_(demuxer.has_timestamps()),
      shape_{.period = AV_TIME_BASE / av_q2d(demuxer.frame_rate()),
             .tick = AV_TIME_BASE * av_q2d(demuxer.stream().time_base),
             .longest_gap = extras_.longest_gap()},
      timeline_(shape_) {}

bool TimedFrames::pull(AVFrame& frame) {
  av_frame_unref(&frame);
  av_frame_move_ref(&frame, next_.get());
  if (frame.buf[0] == nullptr && !team_.decode(frame)) return false;
  const auto timestamp = timestamp_of(frame);
  const bool looks_ahead = timeline_.is_suspect(timestamp) && team_.decode(*next_);
  frame.pts = timeline_.place(timestamp, looks_ahead ? timestamp_of(*next_) : std::nullopt);
  extras_.follow({.position = team_.position(), .time = frame.pts, .offset = timeline_.offset()});

  // A duration that rounding explains, or that cannot be true, is the period.
  const double duration = static_cast<double>(duration_of(frame)) * shape_.tick;
  const bool is_own = timestamp && duration > shape_.tick && duration < shape_.longest_gap &&
                      std::abs(duration - shape_.period) > shape_.tick;
  duration_of(frame) = std::llround(is_own ? duration : shape_.period);
  return true;
}

std::optional<double> TimedFrames::timestamp_of(const AVFrame& frame) const {
  if (!has_timestamps_ || frame.best_effort_timestamp == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(frame.best_effort_timestamp) * shape_.tick;
}

}  // namespace vpipe::io
