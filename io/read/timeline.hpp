#pragma once

#include <cstdint>
#include <optional>

namespace vpipe::io {

/// All members are in microseconds.
struct TimelineShape {
  double period;       ///< The duration of a frame at the video's rate.
  double tick;         ///< The unit that its timestamps were rounded to.
  double longest_gap;  ///< A longer one is a jump of the clock, not a pause.
  /// If decoding starts further on, this is the timestamp of the video's first frame, whose time is 0. For a
  /// video with no timestamps, it is minus the time of the first frame that is decoded.
  std::optional<double> origin{};
};

/// Gives a video's frames times that start at 0 and rise, whatever their timestamps do.
///
/// A frame keeps its own time where it can. One whose timestamp is missing or repeats is fitted in, and the
/// frames after it return to theirs, so that the audio stays in sync. Only when the clock has jumped does the
/// `offset` change, and the audio must then follow it.
class Timeline {
 public:
  explicit Timeline(const TimelineShape& shape) : shape_(shape) {}

  /// Holds what helps to judge the first timestamp, or one that `is_suspect`.
  struct Evidence {
    std::optional<double> earlier_one_follows;  ///< An earlier timestamp among those of the next few frames.
    bool sound_goes_on;  ///< The audio runs through the gap before the frame, so the gap is a pause.
  };

  /// Whether `timestamp` is so late that it may be wrong.
  [[nodiscard]] bool is_suspect(std::optional<double> timestamp) const;

  std::int64_t place(std::optional<double> timestamp, const Evidence& evidence = {});

  /// Returns what to add to the stream's clock to get the timeline, or nothing until a frame has had a
  /// timestamp.
  [[nodiscard]] std::optional<double> offset() const { return offset_; }

 private:
  void follow_jump(double timestamp, double expected, bool is_pause);
  [[nodiscard]] double without_rounding(double time) const;

  TimelineShape shape_;
  std::optional<double> last_;
  std::optional<double> offset_;
  std::optional<double> offset_before_jump_;
  double last_timestamp_ = 0;
  std::int64_t frames_since_rise_ = 0;
  std::int64_t frames_since_jump_ = 0;
  double step_ = shape_.period;  ///< The step between frames that are being fitted in.
};

}  // namespace vpipe::io
