#include "src/schedule.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/rate/rate_change.hpp"

namespace vpipe {

Schedule::Schedule(const VideoFormat& format, const Settings& settings, const Rings& rings,
                   std::span<Task> tasks)
    : format_(format),
      settings_(settings),
      added_rates_(bitrates_of(settings)),
      closed_rates_(added_rates_),
      tools_(settings),
      rings_(rings),
      tasks_(tasks),
      pictures_(format, settings),
      order_(tasks.size()) {
  if (tools_.rate_control() != RateControl::none) forecaster_.emplace(format, settings);
}

void Schedule::add(Task& task) {
  const std::int64_t frame = task.stats.frame;
  if (hand_) hand_->forget_last_run(task.stats);
  hurry(task.demanded);
  if (std::exchange(added_rates_, task.rates) != task.rates)
    pictures_.change_rates(format_, with_bitrates(settings_, task.rates));
  times_.add(task.frame.pts);
  if (task.lost_frames > 0) pictures_.lose(task.lost_frames);
  const bool forces_idr = task.forces_idr || (hand_ && hand_->starts_run(frame));
  pictures_.add(task.stats.scene_cut.value_or(false), forces_idr, stillness_.next(task.costs.value()),
                *task.spans);
  while (pictures_.ready()) plan_group();
  if (!hand_ || !hand_->ends_run(frame)) return;
  hurry(frame + 1);  // No look-ahead passes the IDR picture that comes next, so this costs nothing.
  hand_->close_run(frame);
}

void Schedule::hurry(std::int64_t packets) {
  // Frames that are not asked for yet may still get a longer group.
  while (planned_ < packets && !pictures_.empty()) plan_group();
  while (closed_ < std::min(packets, planned_)) close_window(true, packets == kAllPackets);
}

void Schedule::plan_group() {
  for (const PicturePlan& plan : pictures_.take()) {
    Task& task = tasks_[plan.frame % tasks_.size()];
    task.plan = plan;
    task.dts = times_.take(plan.coded - tools_.layers());
    if (forecaster_) forecaster_->add(plan, task.dts, task.costs.value());
    if (hand_) hand_->count(plan);
    order_[planned_++ % order_.size()] = &task;
  }
  if (!tools_.looks) looking_ = looked_ = planned_;
  while (closed_ < planned_ && close_window(false, false)) {
  }
}

void Schedule::forecast_group(bool ends) {
  Task& anchor = coded(closed_);
  if (std::exchange(closed_rates_, anchor.rates) != anchor.rates)
    forecaster_->change_rates(with_bitrates(settings_, anchor.rates));
  anchor.forecast = forecaster_->take(ends);
  for (int i = 0; i < anchor.plan.group_size; ++i) coded(closed_ + i).target = forecaster_->target();
}

/// Fixes the look-ahead of the first group that has none, unless later groups would lengthen it.
bool Schedule::close_window(bool early, bool ends) {
  PicturePlan& anchor = coded(closed_).plan;
  // Unlike a picture's worth, its bits matter past the end of its GOP.
  if (forecaster_ && !early && planned_ < closed_ + anchor.group_size + tools_.look_ahead) return false;
  std::uint64_t later = 0;
  for (std::int64_t next = closed_ + anchor.group_size;
       static_cast<int>(std::bit_width(later)) < tools_.look_ahead;) {
    if (next == planned_ && !early) return false;
    if (next == planned_ || coded(next).plan.idr()) break;
    later |= std::uint64_t{1} << (coded(next).plan.frame - anchor.frame - 1);
    next += coded(next).plan.group_size;
  }
  anchor.later_anchors = later;
  if (forecaster_) forecast_group(ends);
  closed_ += anchor.group_size;
  return true;
}

bool Schedule::can_encode(std::int64_t released, const std::vector<Task*>& batch) const {
  if (encoding_ == closed_) return false;
  const Task& anchor = coded(encoding_);
  const int size = anchor.plan.group_size;
  if (hand_ && !hand_->can_number(anchor.plan)) return false;
  int frames = size;
  int rounds = 1;
  for (const Task* task : batch) {
    frames += task->stream == anchor.stream ? 1 : 0;
    rounds += task->stream == anchor.stream && task->plan.layer == 0 ? 1 : 0;
  }
  if (!batch.empty() && batch.front()->plan.rate_control != anchor.plan.rate_control) return false;
  if (tools_.cap && rounds > 1) return false;  // Each round has every attempt's launches.
  if (tools_.bframes > 0 && delivered_ < anchor.forecast.settled) return false;
  int references = references_in_flight_;
  for (int i = 0; i < size; ++i) references += coded(encoding_ + i).plan.is_reference ? 1 : 0;
  return looked_ >= encoding_ + size + static_cast<int>(std::bit_width(anchor.plan.later_anchors)) &&
         encoding_ + size - released <= rings_.coded && references <= rings_.references &&
         frames <= rings_.batch && rounds <= kMaxBatchRounds;
}

void Schedule::issue(Phase phase, std::int64_t released, std::vector<Task*>& batch) {
  const bool encodes = phase == Phase::encode;
  if (encodes ? !can_encode(released, batch) : looking_ == planned_) return;
  std::int64_t& next = encodes ? encoding_ : looking_;
  const int size = coded(next).plan.group_size;
  if (std::ssize(batch) + size > kMaxBatchFrames) return;
  if (encodes && hand_) hand_->number(coded(next).plan);
  for (int i = 0; i < size; ++i) {
    const Task* task = batch.emplace_back(&coded(next++));
    references_in_flight_ += encodes && task->plan.is_reference ? 1 : 0;
  }
}

void Schedule::complete(Task& task) {
  if (task.phase == Phase::look) {
    ++looked_;
    return;
  }
  task.encoded = true;
  references_in_flight_ -= task.plan.is_reference ? 1 : 0;
}

Task* Schedule::deliver() {
  return delivered_ < encoding_ && coded(delivered_).encoded ? &coded(delivered_++) : nullptr;
}

}  // namespace vpipe
