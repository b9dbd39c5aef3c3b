#include "src/plan/scene_cut.hpp"

namespace vpipe {
namespace {

// Both in percent of the frame's intra cost. The rise keeps noise and fast motion, which predict badly all
// the time, from making every frame a key frame. Cuts score over 90. Text that scrolls by an odd number of
// pixels scores up to 80, since half size cannot follow it; and a false cut costs far more than a missed one.
constexpr int kCutShare = 85;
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
