#include "src/plan/gop_planner.hpp"

#include <algorithm>

#include "src/plan/b_adapt.hpp"

namespace vpipe {

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are layers.
int leaves_among(int b_pictures, int layers) {
  if (b_pictures < 2 || layers == 1) return b_pictures;
  return leaves_among((b_pictures - 1) / 2, layers - 1) + leaves_among(b_pictures / 2, layers - 1);
}

GopPlanner::GopPlanner(const VideoFormat& format, const Settings& settings, Syntax& syntax)
    : tools_(settings), quality_(format, settings), syntax_(syntax) {
  if (tools_.refresh_period > 0) refresh_.emplace(Geometry(format.width, format.height), tools_);
}

void GopPlanner::add(bool scene_cut, bool forces_idr, int still_frames, const BAdaptCosts& costs,
                     const SampleGrid* grid) {
  spares_cut_ = scene_cut && tools_.scene_cuts && long_term_.shows_screen();
  const bool new_scene = scene_cut && tools_.scene_cuts && !spares_cut_;
  const bool cut = (new_scene || forces_idr || owes_idr_) && frames_since_key_ >= key_distance_;
  frames_since_key_ = cut || frames_since_key_ == tools_.idr_period ? 1 : frames_since_key_ + 1;
  owes_idr_ = (forces_idr || owes_idr_) && frames_since_key_ != 1;
  cuts_.push_back(cut);
  still_frames_.push_back(still_frames);
  costs_.push_back(costs);
  grid_ = grid;
}

void GopPlanner::lose(int frames) {
  if (frames > tools_.recovery_frames || !syntax_.lose_from(first_waiting_ - frames)) owes_idr_ = true;
}

bool GopPlanner::ready() const {
  if (std::ssize(cuts_) >= tools_.horizon()) return true;
  // With no look-ahead, only B pictures wait, and none does for a frame of another GOP.
  return tools_.most_waiting == 0 && !empty() &&
         (frames_in_gop_ == 0 || frames_in_gop_ + std::ssize(cuts_) >= tools_.idr_period ||
          std::ranges::count(cuts_, true) > 0);
}

GopPlanner::MiniGop GopPlanner::take() {
  if (cuts_.front() || frames_in_gop_ == tools_.idr_period) frames_in_gop_ = 0;
  const bool idr = frames_in_gop_ == 0;
  if (idr) ++idr_pictures_;
  const int size = idr ? 1 : mini_gop_size();
  MiniGop mini_gop;
  plan(size - 1, idr ? PictureType::i : PictureType::p, 0, true, mini_gop);
  mini_gop.front().mini_gop_size = size;
  add_b_pictures(-1, size - 1, 1, mini_gop);
  cuts_.erase(cuts_.begin(), cuts_.begin() + size);
  still_frames_.erase(still_frames_.begin(), still_frames_.begin() + size);
  costs_.erase(costs_.begin(), costs_.begin() + size);
  first_waiting_ += size;
  frames_in_gop_ += size;
  return mini_gop;
}

int GopPlanner::mini_gop_size() const {
  if (tools_.bframes == 0) return 1;
  const auto frames = std::min<std::ptrdiff_t>(std::ranges::find(cuts_, true) - cuts_.begin(),
                                               tools_.idr_period - frames_in_gop_);
  if (tools_.b_adapt_samples == 0) return std::min(static_cast<int>(frames), tools_.bframes + 1);
  // A bounded look-ahead often plans with fewer frames than its horizon, long before the video ends.
  const bool ends_gop = !tools_.most_waiting && frames < tools_.horizon();
  return first_mini_gop_size(std::span(costs_.data(), frames), tools_.bframes + 1, tools_.b_layers, ends_gop);
}

/// Plans the B pictures strictly between `low` and `high`. Going depth first needs the smallest DPB.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are layers.
void GopPlanner::add_b_pictures(int low, int high, int layer, MiniGop& mini_gop) {
  if (high - low < 3 || layer == tools_.b_layers) {
    for (int index = low + 1; index < high; ++index) plan(index, PictureType::b, layer, false, mini_gop);
    return;
  }
  const int middle = low + (high - low) / 2;
  plan(middle, PictureType::b, layer, true, mini_gop);
  add_b_pictures(low, middle, layer + 1, mini_gop);
  add_b_pictures(middle, high, layer + 1, mini_gop);
}

void GopPlanner::plan(int index, PictureType type, int layer, bool is_reference, MiniGop& mini_gop) {
  PicturePlan plan{.frame = first_waiting_ + index,
                   .coded = first_waiting_ + std::ssize(mini_gop),
                   .type = type,
                   .is_reference = is_reference,
                   .is_read = is_reference && frames_in_gop_ + 1 < tools_.idr_period,
                   .layer = layer,
                   .frames_since_idr = frames_in_gop_ + index,
                   .still_frames = still_frames_[index],
                   .idr_index = idr_pictures_ - 1};
  if (grid_ != nullptr) plan.long_term = long_term_.next(plan, *grid_);
  plan.long_term.opens_scene = spares_cut_ && !plan.idr();
  syntax_.choose_references(plan);
  if (refresh_ && !plan.idr()) refresh_->set(plan);
  // The temporal filter draws a picture towards those that predict from it, so it stays within the GOP.
  int after = 0;
  while (after < tools_.filter_reach && index + after + 1 < std::ssize(cuts_) && !cuts_[index + after + 1] &&
         plan.frames_since_idr + after + 1 < tools_.idr_period)
    ++after;
  plan.filter_frames = {std::min(tools_.filter_reach, plan.frames_since_idr), after};
  quality_.set(plan);
  mini_gop.push_back(plan);
}

}  // namespace vpipe
