#pragma once

#include <cstdint>
#include <optional>

namespace vpipe::io {

/// All in microseconds.
struct TimelineShape {
  double period;       ///< Of a frame at the video's rate.
  double tick;         ///< The unit that its timestamps were rounded to.
  double longest_gap;  ///< A longer one is a jump of the clock, not a pause.
};

/// Gives a video's frames times that start at 0 and rise, whatever their timestamps do.
///
/// A frame keeps its own time where it can. One whose timestamp is missing or repeats is fitted in, and the
/// frames after it return to theirs, so that the audio stays in sync. Only when the clock has jumped does the
/// `offset` change, and the audio must then follow it.
class Timeline {
 public:
  explicit Timeline(const TimelineShape& shape) : shape_(shape) {}

  /// Whether `timestamp` is so late that it may be wrong, which only the next frame's can tell.
  [[nodiscard]] bool is_suspect(std::optional<double> timestamp) const;

  std::int64_t place(std::optional<double> timestamp, std::optional<double> next_timestamp = {});

  /// From the stream's clock to ours; empty until a frame has had a timestamp.
  [[nodiscard]] std::optional<double> offset() const { return offset_; }

 private:
  void follow_jump(double timestamp, double expected);
  [[nodiscard]] double without_rounding(double time) const;

  TimelineShape shape_;
  std::optional<double> last_;
  std::optional<double> offset_;
  std::optional<double> offset_before_jump_;
  double last_timestamp_ = 0;
  std::int64_t frames_since_rise_ = 0;
  std::int64_t frames_since_jump_ = 0;
  double step_ = shape_.period;  ///< Between frames that are being fitted in.
};

}  // namespace vpipe::io
