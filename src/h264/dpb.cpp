#include "src/h264/dpb.hpp"

#include <algorithm>

namespace vpipe::h264 {

void Dpb::choose_references(PicturePlan& plan) {
  if (plan.idr()) {
    for (const Stored& stored : stored_) plan.dropped.push_back(stored.frame);
    stored_.clear();
    frame_num_ = 0;
  }
  Numbering& numbering = numberings_[plan.frame % numberings_.size()];
  numbering = {.frame_num = frame_num_};
  make_lists(plan, numbering);
  if (!plan.is_reference) return;
  if (plan.type == PictureType::p) last_anchor_ = plan.lists[0].front();
  if (!plan.idr()) make_room(plan, numbering);
  stored_.insert(std::ranges::upper_bound(stored_, plan.frame, {}, &Stored::frame),
                 {plan.frame, frame_num_++, plan.is_anchor()});
}

bool Dpb::lose_from(std::int64_t frame) {
  const auto survives = [&](const Stored& stored) { return stored.frame < frame && !stored.lost; };
  if (std::ranges::none_of(stored_, survives)) return false;
  for (Stored& stored : stored_) stored.lost = !survives(stored);
  return true;
}

void Dpb::make_lists(PicturePlan& plan, Numbering& numbering) const {
  const bool p = plan.type == PictureType::p;
  const auto offer = [&](const Stored& stored, int list) {
    const bool full = std::ssize(plan.lists[list]) == (p ? tools_.p_references : tools_.b_references);
    if (full || stored.lost || (p && !stored.anchor)) return;
    plan.lists[list].push_back(stored.frame);
    if (list == 0) numbering.list_ages.push_back(frame_num_ - stored.frame_num);
  };
  std::for_each(stored_.rbegin(), stored_.rend(), [&](const Stored& stored) {
    if (stored.frame < plan.frame) offer(stored, 0);
  });
  for (const Stored& stored : stored_) {
    if (stored.frame > plan.frame) offer(stored, 1);
  }
  // A B picture's lists are in the default order. A P picture's default list starts with the picture that was
  // coded last, so it has to be reordered if that is a B picture or is lost.
  const bool passes_lost =
      p && tools_.bframes == 0 && numbering.list_ages.back() != std::ssize(plan.lists[0]);
  numbering.reorders_list = passes_lost || (p && !std::ranges::all_of(stored_, &Stored::anchor));
}

void Dpb::make_room(PicturePlan& plan, Numbering& numbering) {
  for (auto stored = stored_.begin(); stored != stored_.end();) {
    const bool full = std::ssize(stored_) == tools_.dpb_frames();
    const bool needed = stored->frame == last_anchor_ || stored->frame >= plan.lists[0].front();
    // With no B pictures the oldest goes, which is the sliding window.
    const bool goes = tools_.bframes == 0 ? full
                      : plan.is_anchor()  ? stored->frame != last_anchor_
                                          : full && !needed;
    if (goes) {
      plan.dropped.push_back(stored->frame);
      numbering.dropped_ages.push_back(frame_num_ - stored->frame_num);
      stored = stored_.erase(stored);
    } else {
      ++stored;
    }
  }
}

}  // namespace vpipe::h264
