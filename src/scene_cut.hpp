#pragma once

#include <cstdint>

#include "stage_definitions.hpp"

namespace vpipe {

/// Finds the frames, given in display order, that the previous frame suddenly stops predicting.
class SceneCutDetector {
 public:
  explicit SceneCutDetector(int macroblocks);

  bool next(const CostSums& sums);

  /// The share of the last frame, in 256ths, that the one before it did not predict.
  [[nodiscard]] int change() const { return 256 * previous_share_ / 100; }

 private:
  std::uint64_t floor_;
  int previous_share_ = 100;
};

}  // namespace vpipe
