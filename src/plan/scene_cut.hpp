#pragma once

#include <cstdint>

#include "src/image/block_costs.hpp"

namespace vpipe {

/// Finds the frames, given in display order, that the previous frame suddenly stops predicting.
class SceneCutDetector {
 public:
  explicit SceneCutDetector(int macroblocks);

  bool next(const CostSums& sums);

 private:
  std::uint64_t floor_;
  int previous_percent_ = 100;
};

}  // namespace vpipe
