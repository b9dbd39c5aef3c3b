#include "src/deal.hpp"

#include <algorithm>
#include <utility>

#include "src/geometry.hpp"

namespace vpipe {
namespace {

/// No scene cut is found in a run's first two frames, so runs must not be too short.
constexpr int kShortestRun = 32;
/// A GPU has to hold a whole run while the others work. This is ten seconds at 60 fps.
constexpr int kLongestRun = 600;

}  // namespace

int run_length(int gop) {
  return gop >= kShortestRun ? std::min(gop, kLongestRun) : gop * divide_up(kShortestRun, gop);
}

void IdrRelay::report(std::int64_t run, int idr_pictures) {
  reported_[run] = idr_pictures;
  while (const auto next = reported_.extract(next_run_)) {
    next_id_ ^= next.mapped() & 1;
    first_ids_[++next_run_] = next_id_;
  }
}

void Hand::forget_last_run(FrameStats& stats) const {
  if (deal_.run_of(index_, stats.frame) == 0) return;
  const std::int64_t place = stats.frame % deal_.run;
  if (place == 0) stats.cost.reset();
  if (place <= 1) stats.scene_cut.reset();  // A cut is a rise over the cost of the frame before.
}

void Hand::close_run(std::int64_t frame) {
  relay_->report(deal_.run_of(index_, frame), std::exchange(idr_pictures_, 0));
}

bool Hand::can_number(const PicturePlan& anchor) const {
  return relay_->knows(deal_.run_of(index_, anchor.frame));
}

void Hand::number(PicturePlan& anchor) {
  if (!anchor.idr()) return;
  idr_pic_id_ = starts_run(anchor.frame) ? relay_->take(deal_.run_of(index_, anchor.frame)) : idr_pic_id_ ^ 1;
  anchor.idr_pic_id = idr_pic_id_;
}

}  // namespace vpipe
