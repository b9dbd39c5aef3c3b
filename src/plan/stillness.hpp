#pragma once

#include <algorithm>

#include "src/image/block_costs.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {

/// Counts the frames in a row that have next to nothing new, as on a screen or in a slide show. Their bits go
/// into refining the picture that is already there.
class StillnessCounter {
 public:
  /// Takes frames in display order. The count includes this frame.
  int next(const CostSums& sums) {
    constexpr int kLongest = 1 << 20;
    const bool still = sums.best_roots * kStillRatio < sums.intra_roots;
    return frames_ = still ? std::min(frames_ + 1, kLongest) : 0;
  }

 private:
  int frames_ = 0;
};

}  // namespace vpipe
