#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "ffmpeg.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

/// Turns a stream's timestamps into ones that start at 0 and rise. A frame whose own is missing, or no later
/// than the last, comes one frame period after the last.
class Timeline {
 public:
  Timeline(AVRational time_base, Rational frame_rate)
      : tick_(av_q2d(time_base) * kPtsPerSecond),
        period_(static_cast<double>(kPtsPerSecond) * frame_rate.den / frame_rate.num) {}

  std::int64_t place(std::int64_t timestamp) {
    const bool known = timestamp != AV_NOPTS_VALUE;
    const double given = static_cast<double>(timestamp) * tick_;
    if (known && offset_ && given + *offset_ >= *last_ + 1) {
      last_ = given + *offset_;
    } else {
      last_ = last_ ? *last_ + period_ : 0;
      if (known) offset_ = *last_ - given;
    }
    return std::llround(*last_);
  }

 private:
  double tick_;
  double period_;
  std::optional<double> last_;
  std::optional<double> offset_;  ///< From the stream's time to ours.
};

}  // namespace vpipe::io
