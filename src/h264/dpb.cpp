#include "src/h264/dpb.hpp"

#include <algorithm>

namespace vpipe::h264 {

void Dpb::choose_references(PicturePlan& plan) {
  if (plan.idr()) {
    for (const Entry& entry : entries_) plan.dropped.push_back(entry.frame);
    entries_.clear();
    frame_num_ = 0;
  }
  Numbering& numbering = numberings_[plan.frame % numberings_.size()];
  numbering = {.frame_num = frame_num_};
  make_lists(plan, numbering);
  if (!plan.is_reference) return;
  if (plan.type == PictureType::p) last_anchor_ = plan.lists[0].front();
  if (!plan.idr()) make_room(plan, numbering);
  entries_.insert(std::ranges::upper_bound(entries_, plan.frame, {}, &Entry::frame),
                  {plan.frame, frame_num_++, plan.is_anchor()});
}

bool Dpb::lose_from(std::int64_t frame) {
  const auto survives = [&](const Entry& entry) { return entry.frame < frame && !entry.lost; };
  if (std::ranges::none_of(entries_, survives)) return false;
  for (Entry& entry : entries_) entry.lost = !survives(entry);
  return true;
}

void Dpb::make_lists(PicturePlan& plan, Numbering& numbering) const {
  const bool p = plan.type == PictureType::p;
  const auto offer = [&](const Entry& entry, int list) {
    const bool full = std::ssize(plan.lists[list]) == (p ? tools_.p_references : tools_.b_references);
    if (full || entry.lost || (p && !entry.anchor)) return;
    plan.lists[list].push_back(entry.frame);
    if (list == 0) numbering.list_ages.push_back(frame_num_ - entry.frame_num);
  };
  std::for_each(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    if (entry.frame < plan.frame) offer(entry, 0);
  });
  for (const Entry& entry : entries_) {
    if (entry.frame > plan.frame) offer(entry, 1);
  }
  // A B picture's lists are in the default order. A P picture's default list starts with the picture that was
  // coded last, so it has to be reordered if that is a B picture or is lost.
  const bool passes_lost =
      p && tools_.bframes == 0 && numbering.list_ages.back() != std::ssize(plan.lists[0]);
  numbering.reorders_list = passes_lost || (p && !std::ranges::all_of(entries_, &Entry::anchor));
}

void Dpb::make_room(PicturePlan& plan, Numbering& numbering) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const bool full = std::ssize(entries_) == tools_.dpb_frames();
    const bool needed = entry->frame == last_anchor_ || entry->frame >= plan.lists[0].front();
    // With no B pictures the oldest goes, which is the sliding window.
    const bool goes = tools_.bframes == 0 ? full
                      : plan.is_anchor()  ? entry->frame != last_anchor_
                                          : full && !needed;
    if (goes) {
      plan.dropped.push_back(entry->frame);
      numbering.dropped_ages.push_back(frame_num_ - entry->frame_num);
      entry = entries_.erase(entry);
    } else {
      ++entry;
    }
  }
}

}  // namespace vpipe::h264
