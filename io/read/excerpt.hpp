// Chooses among a video's frames by their times. Times are rounded to the ticks of the input's clock before
// they are compared, so the same frames are chosen as by FFmpeg's filters trim and fps.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/demux/demuxer.hpp"
#include "io/read/deinterlacer.hpp"

namespace vpipe::io {

/// Returns how many of a video's frames at this `rate` lie in the excerpt that `options` ask for.
[[nodiscard]] std::optional<std::int64_t> frames_in_excerpt(std::optional<std::int64_t> whole,
                                                            AVRational rate, const ReaderOptions& options);

/// Gives the frames that `start_s` and `duration_s` ask for, with times that count from the first of them.
class Excerpt {
 public:
  Excerpt(Deinterlacer& frames, const Demuxer& demuxer, const ReaderOptions& options);

  /// Replaces `frame` with the next; false at the end. Throws `Error` if the video ends before the start.
  bool pull(AVFrame& frame);

  /// Returns the unit of the frames' own timestamps, in seconds.
  [[nodiscard]] AVRational tick() const;
  /// Returns a frame's time in those units, as the difference of its timestamp from the first frame's.
  [[nodiscard]] std::int64_t ticks_at(std::int64_t time) const {
    return ticks(first_.value() + time) - ticks(first_.value());
  }
  /// Returns when a player of the input shows the first frame, in microseconds.
  [[nodiscard]] std::int64_t start_in_input() const { return first_.value_or(0) + lead_; }
  /// Whether `pull` has met a frame past the duration.
  [[nodiscard]] bool ends_early() const { return ends_early_; }
  /// Returns the time until which the last frame is shown, once `pull` has come to the end.
  [[nodiscard]] std::int64_t end() const { return end_; }

 private:
  bool find_first(AVFrame& frame);
  [[nodiscard]] std::int64_t ticks(std::int64_t time) const {
    return av_rescale_q(time, kMicroseconds, tick());
  }

  Deinterlacer& frames_;
  const Demuxer& demuxer_;
  std::int64_t start_;
  std::int64_t duration_;
  std::int64_t lead_ = 0;              ///< How long a player plays before the video's first frame.
  std::optional<std::int64_t> first_;  ///< The time of the excerpt's first frame on the video's timeline.
  std::int64_t end_ = 0;
  bool ends_early_ = false;
};

/// Drops and repeats frames to give a constant rate. Each moment shows the last frame whose time rounds to
/// that moment or an earlier one.
class RateConverter {
 public:
  /// Without a `rate`, frames pass as they are.
  RateConverter(Excerpt& frames, std::optional<Rational> rate);

  /// Replaces `frame` with the next; false at the end.
  bool pull(AVFrame& frame);

  [[nodiscard]] AVRational rate_for(AVRational input) const { return rate_.value_or(input); }

 private:
  [[nodiscard]] std::int64_t slot_at(std::int64_t time) const;
  bool advance();

  Excerpt& frames_;
  std::optional<AVRational> rate_;
  std::int64_t slot_ = 0;       ///< The number of the next frame to give.
  std::int64_t next_slot_ = 0;  ///< The first that `shown_` does not fill.
  bool has_next_ = false;
  Owned<AVFrame> shown_ = own(av_frame_alloc());
  Owned<AVFrame> next_ = own(av_frame_alloc());
  std::vector<std::uint8_t> captions_;  ///< Those of the frames since the last that was given.
};

}  // namespace vpipe::io
