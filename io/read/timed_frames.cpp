#include "io/read/timed_frames.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"

namespace vpipe::io {

TimedFrames::TimedFrames(ParallelDecoder& decoder, const Demuxer& demuxer, const Skip& skip)
    : decoder_(decoder),
      demuxer_(demuxer),
      extras_(*demuxer.extras()),
      skip_(skip),
      is_stored_(demuxer.source().is_stored()),
      tick_(AV_TIME_BASE * av_q2d(demuxer.stream().time_base)),
      pulldown_rate_(study_pulldown()),
      studied_(std::ssize(ahead_)),
      shape_{.period = AV_TIME_BASE / av_q2d(frame_rate()),
             .tick = tick_,
             .longest_gap = extras_.longest_gap(),
             .origin = origin()},
      timeline_(shape_) {}

std::optional<double> TimedFrames::origin() const {
  if (!skip_.has_moved) return std::nullopt;
  return demuxer_.has_timestamps()
             ? static_cast<double>(demuxer_.video_start_time())
             : -static_cast<double>(skip_.packets) * AV_TIME_BASE / av_q2d(frame_rate());
}

/// Returns null past the end.
const AVFrame* TimedFrames::peek(std::size_t index) {
  while (ahead_.size() <= index) {
    auto next = own(av_frame_alloc());
    if (!decoder_.decode(*next)) return nullptr;
    ahead_.push_back(std::move(next));
  }
  return ahead_[index].get();
}

std::optional<AVRational> TimedFrames::study_pulldown() {
  const AVCodecID codec = demuxer_.stream().codecpar->codec_id;
  if (!may_repeat_fields(codec) || demuxer_.has_stated_rate()) return std::nullopt;
  // A DVD often starts with a few frames of video. Other codecs' frames are too large to hold for nothing.
  constexpr std::size_t kGlimpse = 3;
  std::size_t wanted = codec == AV_CODEC_ID_MPEG2VIDEO && is_stored_ ? Pulldown::kFramesToStudy : kGlimpse;
  std::vector<Pulldown::Stamp> first;
  for (const AVFrame* frame = nullptr; first.size() < wanted && (frame = peek(first.size())) != nullptr;) {
    first.push_back({timestamp_of(*frame), frame->repeat_pict});
    if (frame->repeat_pict > 0) wanted = Pulldown::kFramesToStudy;
  }
  return pulldown_.study(first, coded_rate());
}

/// Returns 0 if the frames' flags for repeated fields are to be ignored.
AVRational TimedFrames::coded_rate() const {
  const bool counts = may_repeat_fields(demuxer_.stream().codecpar->codec_id) && !demuxer_.has_stated_rate();
  return counts ? decoder_.coded_rate() : AVRational{0, 1};
}

bool TimedFrames::pull(AVFrame& frame) {
  av_frame_unref(&frame);
  if (!ahead_.empty()) {
    av_frame_move_ref(&frame, ahead_.front().get());
    ahead_.pop_front();
  } else if (!decoder_.decode(frame)) {
    return false;
  }
  studied_ = std::max<std::int64_t>(studied_ - 1, 0);
  const std::int64_t position = skip_.packets + decoder_.position() - studied_;
  if (skip_.lead_in_end) decoder_.forget_errors();
  if (frame.best_effort_timestamp >= skip_.lead_in_end) skip_.lead_in_end.reset();
  const auto [timestamp, flagged_duration, is_film] =
      pulldown_.place({timestamp_of(frame), frame.repeat_pict}, coded_rate());
  if (is_film) mark_progressive(frame);
  const auto offset = timeline_.offset();
  frame.pts = timeline_.place(timestamp, timestamp ? evidence_on(*timestamp) : Timeline::Evidence());

  constexpr double kNoticeable = 2000;
  const bool moved =
      timestamp && offset && std::abs(*timestamp + *offset - static_cast<double>(frame.pts)) > kNoticeable;
  if (moved && !std::exchange(last_repair_, position)) {
    note_change("{}: its timestamps repeat or jump, first at {}; the frames are kept in order", extras_.name,
                seconds_text(frame.pts));
  }
  extras_.follow({position, frame.pts, timeline_.offset(), last_repair_});

  // A duration that rounding explains, or that cannot be true, is the period.
  const double duration = static_cast<double>(duration_of(frame)) * shape_.tick;
  const bool is_own = timestamp && duration > shape_.tick && duration < shape_.longest_gap &&
                      std::abs(duration - shape_.period) > shape_.tick;
  duration_of(frame) = std::llround(flagged_duration.value_or(is_own ? duration : shape_.period));
  return true;
}

Timeline::Evidence TimedFrames::evidence_on(double timestamp) {
  // A live input is kept waiting as little as can be.
  const std::size_t wanted = timeline_.is_suspect(timestamp)     ? (is_stored_ ? 4 : 1)
                             : is_stored_ && !timeline_.offset() ? 1
                                                                 : 0;
  Timeline::Evidence evidence;
  for (std::size_t i = 0; i < wanted && !evidence.earlier_one_follows && peek(i) != nullptr; ++i) {
    if (const auto later = timestamp_of(*ahead_[i]); later && *later < timestamp)
      evidence.earlier_one_follows = later;
  }
  evidence.sound_goes_on =
      timeline_.is_suspect(timestamp) && extras_.sound_goes_on(last_timestamp_, timestamp);
  last_timestamp_ = timestamp;
  return evidence;
}

std::optional<double> TimedFrames::timestamp_of(const AVFrame& frame) const {
  if (!demuxer_.has_timestamps() || frame.best_effort_timestamp == AV_NOPTS_VALUE) return std::nullopt;
  return static_cast<double>(frame.best_effort_timestamp) * tick_;
}

}  // namespace vpipe::io
