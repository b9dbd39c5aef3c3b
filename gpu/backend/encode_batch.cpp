#include "gpu/backend/encode_batch.hpp"

#include <algorithm>
#include <utility>

namespace vpipe::gpu {

template <class Job>
Launch<Job> EncodeBatch::pack(Job (GpuStream::*make)(const Task&) const) {
  const auto tasks = rounds_.tasks();
  return batch_.pack(stream(), [&](int i) { return (stream_of(tasks[i]).*make)(tasks[i]); });
}

void EncodeBatch::begin(std::int64_t number, std::span<const Task> tasks) {
  number_ = number;
  rounds_.sort(tasks);
  batch_.begin(rounds_.tasks());
  const bool controls_rate = tasks.front().plan->rate_control != RateControl::none;
  shared_ = {pack(&GpuStream::prepare_job), pack(&GpuStream::qp_job),
             controls_rate ? pack(&GpuStream::rate_job) : Launch<RateJob>{}};
  errors_ = pack(&GpuStream::error_job);
  pictures_ = nullptr;
  round_ = 0;
  attempt_ = kFirstAttempt;
  has_coded_anchors_ = false;
  // The control thread naps while it waits for a camera's frame, so a verdict would take longer to reach it
  // than the empty launches take.
  launches_all_attempts_ =
      std::ranges::all_of(tasks, [](const Task& task) { return task.stream->config().rings.is_live(); });
}

void EncodeBatch::follow(const EncodeBatch& earlier) {
  if (std::ranges::count(leaders_, &earlier) == 0) leaders_.push_back(&earlier);
}

bool EncodeBatch::awaits_leaders() const {
  return std::ranges::any_of(leaders_, [this](const EncodeBatch* leader) {
    return is_earlier(leader) && !leader->has_coded_anchors_;
  });
}

std::optional<Round> EncodeBatch::next_round() {
  if (std::exchange(in_round_, false)) {
    if (!has_released_) release_references();
    has_released_ = false;
    if (awaits_verdicts_) return std::nullopt;
    end_round();
  }
  if (has_coded_all() || awaits_leaders()) return std::nullopt;
  for (const EncodeBatch* leader : leaders_) {
    if (is_earlier(leader))
      check(cudaStreamWaitEvent(stream(), leader->anchors_end_.get(), 0), "wait for an event");
  }
  leaders_.clear();
  in_round_ = true;
  return rounds_[round_];
}

void EncodeBatch::release_references() {
  if (ends_anchors(round_)) check(cudaEventRecord(anchors_end_.get(), stream()), "record an event");
  has_released_ = true;
}

SharedJobs EncodeBatch::shared(const Round& round) const {
  const auto part = [&](const auto& jobs) { return jobs.part(round.first, round.count); };
  return {part(shared_.sources), part(shared_.qps), controls_rate() ? part(shared_.rates) : shared_.rates};
}

Attempt EncodeBatch::attempt_after(Attempt attempt) {
  const Attempt next = next_attempt(shared(rounds_[round_]).rates, attempt);
  if (launches_all_attempts_) return next;
  awaits_verdicts_ = next != kAccepted;
  return kAccepted;
}

void EncodeBatch::read_verdicts() {
  if (!std::exchange(awaits_verdicts_, false)) return;
  attempt_ = kAccepted;
  for (const RateJob& job : shared(rounds_[round_]).rates) attempt_ = std::min(attempt_, job.report->next);
  if (attempt_ == kAccepted) end_round();
}

void EncodeBatch::end_round() {
  attempt_ = kFirstAttempt;
  has_coded_anchors_ |= ends_anchors(round_++);
}

bool EncodeBatch::ends_anchors(int round) const {
  return rounds_[round].anchors && (round + 1 == rounds_.size() || !rounds_[round + 1].anchors);
}

void EncodeBatch::measure() {
  sum_squared_errors(errors_);
  for (const Task& task : batch_.tasks()) stream_of(task).download(task, stream());
}

}  // namespace vpipe::gpu
