#pragma once

#include <cstdint>
#include <optional>

#include "src/image/block_costs.hpp"
#include "vpipe/settings.hpp"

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

/// Finds the frames, given in display order, that start clips. See `Settings::scene_clips`.
class ClipCutter {
 public:
  explicit ClipCutter(const ClipLengths& lengths) : lengths_(lengths) {}

  bool next(const Frame& frame, bool is_scene_cut);

 private:
  ClipLengths lengths_;
  std::optional<std::int64_t> start_;
};

}  // namespace vpipe
