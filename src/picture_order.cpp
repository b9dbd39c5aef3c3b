#include "src/picture_order.hpp"

#include <algorithm>

#include "src/group_size.hpp"
#include "src/h264/level.hpp"
#include "src/rate/cap_limits.hpp"

namespace vpipe {

PictureOrder::PictureOrder(const VideoFormat& format, const Settings& settings)
    : tools_(settings), quality_(format, settings), store_(tools_) {
  h264::require_room_to_recover(format, tools_);
  if (tools_.refresh_period > 0) refresh_.emplace(Geometry(format.width, format.height), tools_);
  change_rates(format, settings);
}

void PictureOrder::change_rates(const VideoFormat& format, const Settings& settings) {
  if (tools_.cap) key_distance_ = CapLimits(format, CodingTools(settings), settings.gop).key_distance();
}

void PictureOrder::add(bool scene_cut, bool forces_idr, int still_frames, const SpanCosts& costs) {
  const bool cut =
      ((scene_cut && !refresh_) || forces_idr || owes_idr_) && frames_since_key_ >= key_distance_;
  frames_since_key_ = cut || frames_since_key_ == tools_.idr_period ? 1 : frames_since_key_ + 1;
  owes_idr_ = (forces_idr || owes_idr_) && frames_since_key_ != 1;
  cuts_.push_back(cut);
  still_frames_.push_back(still_frames);
  costs_.push_back(costs);
}

void PictureOrder::lose(int frames) {
  if (frames > tools_.recovery_frames || !store_.lose_from(first_waiting_ - frames)) owes_idr_ = true;
}

bool PictureOrder::ready() const {
  return std::ssize(cuts_) >= tools_.horizon();
}

PictureOrder::Group PictureOrder::take() {
  if (cuts_.front() || frames_in_gop_ == tools_.idr_period) frames_in_gop_ = 0;
  const bool idr = frames_in_gop_ == 0;
  if (idr) idr_pic_id_ ^= 1;  // 7.4.3: successive IDR pictures must differ in it.
  const int size = idr ? 1 : group_size();
  Group group;
  plan(size - 1, idr ? PictureType::i : PictureType::p, 0, true, group);
  group.front().group_size = size;
  add_b_pictures(-1, size - 1, 1, group);
  cuts_.erase(cuts_.begin(), cuts_.begin() + size);
  still_frames_.erase(still_frames_.begin(), still_frames_.begin() + size);
  costs_.erase(costs_.begin(), costs_.begin() + size);
  first_waiting_ += size;
  frames_in_gop_ += size;
  return group;
}

int PictureOrder::group_size() const {
  if (tools_.bframes == 0) return 1;
  const auto frames = std::min<std::ptrdiff_t>(std::ranges::find(cuts_, true) - cuts_.begin(),
                                               tools_.idr_period - frames_in_gop_);
  return first_group_size(std::span(costs_.data(), frames), tools_.bframes + 1);
}

/// Those strictly between `low` and `high`, depth first, which needs the fewest stored frames.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are layers.
void PictureOrder::add_b_pictures(int low, int high, int layer, Group& group) {
  if (high - low < 2) return;
  const int middle = low + (high - low) / 2;
  plan(middle, PictureType::b, layer, high - low > 2, group);
  add_b_pictures(low, middle, layer + 1, group);
  add_b_pictures(middle, high, layer + 1, group);
}

void PictureOrder::plan(int index, PictureType type, int layer, bool is_reference, Group& group) {
  PicturePlan plan{.frame = first_waiting_ + index,
                   .coded = first_waiting_ + std::ssize(group),
                   .type = type,
                   .is_reference = is_reference,
                   .layer = layer,
                   .frames_since_idr = frames_in_gop_ + index,
                   .still_frames = still_frames_[index],
                   .idr_pic_id = idr_pic_id_};
  store_.code(plan);
  if (refresh_ && !plan.idr()) refresh_->set(plan);
  // The filter draws a picture towards those that predict from it: all within its GOP.
  int after = 0;
  while (after < tools_.filter_reach && index + after + 1 < std::ssize(cuts_) && !cuts_[index + after + 1] &&
         plan.frames_since_idr + after + 1 < tools_.idr_period)
    ++after;
  plan.filter_frames = {std::min(tools_.filter_reach, plan.frames_since_idr), after};
  quality_.set(plan);
  group.push_back(plan);
}

}  // namespace vpipe
