#include "src/plan/scene_cut.hpp"

namespace vpipe {
namespace {

// A frame is a scene cut if its inter cost reaches a percentage of its intra cost, and has risen by some
// points since the frame before. The rise keeps noise and fast motion, which predict badly all the time, from
// making every frame a key frame. Cuts score over 90. Text that scrolls by an odd number of pixels scores up
// to 80, because a search at half size cannot follow it. A false cut costs far more than a missed one.
constexpr int kCutPercent = 85;
constexpr int kCutRisePercent = 25;

/// This is added to each block's intra cost, so that a nearly flat picture, whose costs are noise, scores
/// low.
constexpr int kFloorPerBlock = 1;

}  // namespace

SceneCutDetector::SceneCutDetector(int macroblocks) : floor_(std::uint64_t{kFloorPerBlock} * macroblocks) {}

bool SceneCutDetector::next(const CostSums& sums) {
  const auto percent = static_cast<int>(100 * sums.best_roots / (sums.intra_roots + floor_));
  const bool cut = percent >= kCutPercent && percent >= previous_percent_ + kCutRisePercent;
  previous_percent_ = percent;
  return cut;
}

bool ClipCutter::next(const Frame& frame, bool is_scene_cut) {
  const std::int64_t length = frame.pts - start_.value_or(frame.pts);
  const bool starts =
      !start_ || (is_scene_cut && length >= lengths_.shortest) || length + frame.duration > lengths_.longest;
  if (starts) start_ = frame.pts;
  return starts;
}

}  // namespace vpipe
