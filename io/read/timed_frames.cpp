#include "read/timed_frames.hpp"

#include <cmath>
#include <utility>

#include "log.hpp"

namespace vpipe::io {

TimedFrames::TimedFrames(DecodingTeam& team, const Demuxer& demuxer)
    : team_(team),
      extras_(*demuxer.extras()),
      has_timestamps_(demuxer.has_timestamps()),
      is_stored_(demuxer.source().is_stored()),
      shape_{.period = AV_TIME_BASE / av_q2d(demuxer.frame_rate()),
             .tick = AV_TIME_BASE * av_q2d(demuxer.stream().time_base),
             .longest_gap = extras_.longest_gap()},
      timeline_(shape_) {}

bool TimedFrames::pull(AVFrame& frame) {
  av_frame_unref(&frame);
  if (!ahead_.empty()) {
    av_frame_move_ref(&frame, ahead_.front().get());
    ahead_.pop_front();
  } else if (!team_.decode(frame)) {
    return false;
  }
  const auto timestamp = timestamp_of(frame);
  const auto offset = timeline_.offset();
  frame.pts = timeline_.place(timestamp, timestamp ? evidence_on(*timestamp) : Timeline::Evidence());

  constexpr double kNoticeable = 2000;
  const bool moved =
      timestamp && offset && std::abs(*timestamp + *offset - static_cast<double>(frame.pts)) > kNoticeable;
  if (moved && !std::exchange(last_repair_, team_.position())) {
    log_note(extras_.name + ": its timestamps repeat or jump, first at " + seconds_text(frame.pts) +
             "; the frames are kept in order");
  }
  extras_.follow({team_.position(), frame.pts, timeline_.offset(), last_repair_});

  // A duration that rounding explains, or that cannot be true, is the period.
  const double duration = static_cast<double>(duration_of(frame)) * shape_.tick;
  const bool is_own = timestamp && duration > shape_.tick && duration < shape_.longest_gap &&
                      std::abs(duration - shape_.period) > shape_.tick;
  duration_of(frame) = std::llround(is_own ? duration : shape_.period);
  return true;
}

Timeline::Evidence TimedFrames::evidence_on(double timestamp) {
  // A live input is kept waiting as little as can be.
  const std::size_t wanted = timeline_.is_suspect(timestamp)     ? (is_stored_ ? 4 : 1)
                             : is_stored_ && !timeline_.offset() ? 1
                                                                 : 0;
  Timeline::Evidence evidence;
  for (std::size_t i = 0; i < wanted && !evidence.earlier_one_follows; ++i) {
    if (i == ahead_.size()) {
      auto next = own(av_frame_alloc());
      if (!team_.decode(*next)) break;
      ahead_.push_back(std::move(next));
    }
    if (const auto later = timestamp_of(*ahead_[i]); later && *later < timestamp)
      evidence.earlier_one_follows = later;
  }
  evidence.sound_goes_on =
      timeline_.is_suspect(timestamp) && extras_.sound_goes_on(last_timestamp_, timestamp);
  last_timestamp_ = timestamp;
  return evidence;
}

std::optional<double> TimedFrames::timestamp_of(const AVFrame& frame) const {
  if (!has_timestamps_ || frame.best_effort_timestamp == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(frame.best_effort_timestamp) * shape_.tick;
}

}  // namespace vpipe::io
