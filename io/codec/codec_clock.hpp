#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

/// Gives frames the timestamps of an encoder that follows them, and finds each packet's frame again.
class CodecClock {
 public:
  static constexpr AVRational kTimeBase{1, 90'000};

  /// Returns the frame's timestamp in `kTimeBase`. Each result is later than the last, whatever `pts` does.
  std::int64_t stamp(std::int64_t frame, std::int64_t pts, AVRational unit) {
    if (!first_pts_) first_pts_ = pts;
    last_ = std::max(last_ + 1, av_rescale_q(pts - *first_pts_, unit, kTimeBase));
    held_.emplace_back(last_, frame);
    return last_;
  }

  /// Returns the number of the frame that got `stamp`. Call it once for each stamp.
  std::int64_t take(std::int64_t stamp) {
    const auto found = std::ranges::find(held_, stamp, &Held::first);
    if (found == held_.end()) throw Error("the encoder changed a frame's timestamp");
    const std::int64_t frame = found->second;
    held_.erase(found);
    return frame;
  }

 private:
  using Held = std::pair<std::int64_t, std::int64_t>;

  std::optional<std::int64_t> first_pts_;
  std::int64_t last_ = -1;
  std::vector<Held> held_;
};

}  // namespace vpipe::io
