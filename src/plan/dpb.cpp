#include "src/plan/dpb.hpp"

#include <algorithm>

namespace vpipe {

void Dpb::choose_references(PicturePlan& plan) {
  if (plan.idr()) {
    for (const Entry& entry : entries_) plan.dropped.push_back(entry.frame);
    entries_.clear();
    frame_num_ = 0;
  }
  Numbering& numbering = numberings_[plan.frame % numberings_.size()];
  numbering = {.frame_num = frame_num_};
  make_lists(plan, numbering);
  for (const Entry& entry : entries_) {
    if (!entry.lost) numbering.held.push_back(entry.frame);
  }
  if (!plan.is_reference) return;
  if (plan.type == PictureType::p) last_anchor_ = plan.lists[0].front();
  if (!plan.idr()) mark_long_term(plan, numbering);
  if (!plan.idr()) make_room(plan, numbering);
  const auto is_spent = [&](std::int64_t frame) {
    return !plan.predicts_from(frame) && std::ranges::count(plan.dropped, frame) != 0;
  };
  numbering.held.erase(std::remove_if(numbering.held.begin(), numbering.held.end(), is_spent),
                       numbering.held.end());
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
  const int most = plan.long_term.lists ? kMaxListSize
                   : p                  ? tools_.p_references
                   : plan.is_reference  ? 1
                                        : tools_.b_references;
  const auto offer = [&](const Entry& entry, int list) {
    if (std::ssize(plan.lists[list]) == most || entry.lost || (p && !entry.anchor)) return;
    if (entry.long_term && !plan.long_term.lists) return;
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
  // coded last, so it has to be reordered if that is a B picture or is lost. It ends with the
  // long-term reference (8.2.4.2.1), beside which the DPB has only the nearest.
  const bool passes_lost = p && tools_.bframes == 0 && !plan.long_term.lists &&
                           numbering.list_ages.back() != std::ssize(plan.lists[0]);
  numbering.reorders_list = passes_lost || (p && !std::ranges::all_of(entries_, &Entry::anchor));
}

/// A picture that changes the long-term reference has no sliding window (8.2.5.1), so it drops all but its
/// nearest reference itself.
void Dpb::mark_long_term(PicturePlan& plan, Numbering& numbering) {
  numbering.drops_long_term = entries_.front().long_term && !plan.long_term.lists && !plan.long_term.replaces;
  if (!plan.long_term.replaces && !numbering.drops_long_term) return;
  for (; entries_.size() > 1; entries_.erase(entries_.begin())) {
    const Entry& oldest = entries_.front();
    plan.dropped.push_back(oldest.frame);
    if (!oldest.long_term) numbering.dropped_ages.push_back(frame_num_ - oldest.frame_num);
  }
  entries_.front().long_term = plan.long_term.replaces;
}

void Dpb::make_room(PicturePlan& plan, Numbering& numbering) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const bool full = std::ssize(entries_) == tools_.dpb_frames();
    const bool needed = entry->frame == last_anchor_ || entry->frame >= plan.lists[0].front();
    // With no B pictures the oldest short-term reference goes, which is the sliding window.
    const bool goes = tools_.bframes == 0 ? full && !entry->long_term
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

}  // namespace vpipe
