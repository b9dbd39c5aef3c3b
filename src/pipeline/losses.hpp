#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>

#include "vpipe/settings.hpp"

namespace vpipe {

/// Turns the timestamps that `Encoder::invalidate` is given into a count of frames. For the feeder.
class Losses {
 public:
  /// A `pts` that no recent frame has counts as older than all of them.
  void report(std::int64_t pts) {
    const auto found = std::ranges::find(latest_, pts);
    lost_ = std::max(lost_, found == latest_.end() ? kTooMany : static_cast<int>(latest_.end() - found));
  }

  /// How many of the frames just before the next are lost.
  [[nodiscard]] int lost() const { return lost_; }

  void add_frame(std::int64_t pts) {
    latest_.push_back(pts);
    lost_ = 0;
  }

 private:
  static constexpr int kTooMany = kMaxRecoveryFrames + 1;

  boost::circular_buffer<std::int64_t> latest_{kTooMany};
  int lost_ = 0;
};

}  // namespace vpipe
