#include "src/h264/reference_store.hpp"

#include <algorithm>

namespace vpipe::h264 {

void ReferenceStore::code(PicturePlan& plan) {
  if (plan.idr()) {
    for (const Stored& stored : stored_) plan.dropped.push_back(named(stored));
    stored_.clear();
    frame_num_ = 0;
  }
  plan.frame_num = frame_num_;
  make_lists(plan);
  if (!plan.is_reference) return;
  if (plan.type == PictureType::p) group_start_ = plan.lists[0].front().frame;
  if (!plan.idr()) make_room(plan);
  stored_.insert(std::ranges::upper_bound(stored_, plan.frame, {}, &Stored::frame),
                 {plan.frame, frame_num_++, plan.layer == 0});
}

bool ReferenceStore::lose_from(std::int64_t frame) {
  const auto survives = [&](const Stored& stored) { return stored.frame < frame && !stored.lost; };
  if (std::ranges::none_of(stored_, survives)) return false;
  for (Stored& stored : stored_) stored.lost = !survives(stored);
  return true;
}

void ReferenceStore::make_lists(PicturePlan& plan) const {
  const bool p = plan.type == PictureType::p;
  const auto offer = [&](const Stored& stored, int list) {
    if (std::ssize(plan.lists[list]) < (p ? tools_.p_references : tools_.b_references) &&
        (stored.anchor || !p) && !stored.lost)
      plan.lists[list].push_back(named(stored));
  };
  std::for_each(stored_.rbegin(), stored_.rend(), [&](const Stored& stored) {
    if (stored.frame < plan.frame) offer(stored, 0);
  });
  for (const Stored& stored : stored_) {
    if (stored.frame > plan.frame) offer(stored, 1);
  }
  // A B picture's lists are in the default order. A P picture's would start with what was coded last.
  const bool passes_lost = p && tools_.bframes == 0 && plan.lists[0].back().age != std::ssize(plan.lists[0]);
  plan.reorders_list = passes_lost || (p && !std::ranges::all_of(stored_, &Stored::anchor));
}

void ReferenceStore::make_room(PicturePlan& plan) {
  for (auto stored = stored_.begin(); stored != stored_.end();) {
    const bool full = std::ssize(stored_) == tools_.stored_frames();
    const bool needed = stored->frame == group_start_ || stored->frame >= plan.lists[0].front().frame;
    // With no B pictures the oldest goes, which is the sliding window.
    const bool goes = tools_.bframes == 0 ? full
                      : plan.layer == 0   ? stored->frame != group_start_
                                          : full && !needed;
    if (goes) {
      plan.dropped.push_back(named(*stored));
      stored = stored_.erase(stored);
    } else {
      ++stored;
    }
  }
}

}  // namespace vpipe::h264
