#include "scene_cut.hpp"

namespace vpipe {
namespace {

// Both in percent of the frame's intra cost. The rise keeps noise and fast motion, which predict badly all
// the time, from making every frame a key frame.
constexpr int kCutShare = 70;
constexpr int kCutRise = 25;

/// Added to each block's intra cost, so that the shares of nearly flat pictures, which are noise, count as
/// low.
constexpr int kFloorPerBlock = 1;

}  // namespace

SceneCutDetector::SceneCutDetector(int macroblocks) : floor_(std::uint64_t{kFloorPerBlock} * macroblocks) {}

bool SceneCutDetector::next(const CostSums& sums) {
  const auto share = static_cast<int>(100 * sums.best_roots / (sums.intra_roots + floor_));
  const bool cut = share >= kCutShare && share >= previous_share_ + kCutRise;
  previous_share_ = share;
  return cut;
}

}  // namespace vpipe
