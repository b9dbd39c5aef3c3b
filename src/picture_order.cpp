#include "picture_order.hpp"

#include <algorithm>

#include "plan_tuning.hpp"

namespace vpipe {

PictureOrder::PictureOrder(const VideoFormat& format, const Settings& settings)
    : tools_(settings), gop_(settings.gop), quality_(format, settings), store_(tools_) {}

void PictureOrder::add(bool scene_cut, int change) {
  waiting_.push_back({scene_cut, change});
}

bool PictureOrder::ready() const {
  return std::ssize(waiting_) > tools_.bframes + tools_.filter_reach;
}

PictureOrder::Group PictureOrder::take() {
  if (waiting_.front().scene_cut || frames_in_gop_ == gop_) frames_in_gop_ = 0;
  const bool idr = frames_in_gop_ == 0;
  if (idr) idr_pic_id_ ^= 1;  // 7.4.3: successive IDR pictures must differ in it.
  const int size = idr ? 1 : group_size();
  Group group;
  plan(size - 1, idr ? PictureType::i : PictureType::p, 0, true, group);
  group.front().group_size = size;
  add_b_pictures(-1, size - 1, 1, group);
  waiting_.erase(waiting_.begin(), waiting_.begin() + size);
  first_waiting_ += size;
  frames_in_gop_ += size;
  return group;
}

/// The more each frame changes, the less a distant anchor predicts.
int PictureOrder::group_size() const {
  const int most = std::min({static_cast<int>(waiting_.size()), tools_.bframes + 1, gop_ - frames_in_gop_});
  int size = 1;
  for (int change = waiting_[0].change; size < most && !waiting_[size].scene_cut; ++size) {
    change += waiting_[size].change;
    if (change > kGroupBudget) break;
  }
  return size;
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
                   .idr_pic_id = idr_pic_id_};
  store_.code(plan);
  // The filter draws a picture towards those that predict from it: all within its GOP.
  int after = 0;
  while (after < tools_.filter_reach && index + after + 1 < std::ssize(waiting_) &&
         !waiting_[index + after + 1].scene_cut && plan.frames_since_idr + after + 1 < gop_)
    ++after;
  plan.filter_frames = {std::min(tools_.filter_reach, plan.frames_since_idr), after};
  quality_.set(plan);
  group.push_back(plan);
}

}  // namespace vpipe
