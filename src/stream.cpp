#include "stream.hpp"

#include <algorithm>
#include <utility>

#include "geometry.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// Enough slots for a batch in each of analysis, encoding and output; fewer as pictures grow past 1080p.
int ring_slots(const VideoFormat& format) {
  constexpr int kMost = 3 * kMaxBatchFramesPerStream;
  constexpr int kFewest = 4;
  constexpr int kMacroblockBudget = 200'000;
  return std::clamp(kMacroblockBudget / Geometry(format.width, format.height).macroblocks(), kFewest, kMost);
}

}  // namespace

Stream::Stream(std::shared_ptr<Backend> backend, const VideoFormat& format, const Settings& settings,
               Doorbell& control)
    : backend_(std::move(backend)),
      tasks_(ring_slots(format)),
      memory_(backend_->open(format, settings, static_cast<int>(tasks_.size()))),
      free_(tasks_.size()),
      submitted_(tasks_.size()),
      analysed_(tasks_.size()),
      done_(tasks_.size()),
      control_(control),
      scene_cuts_(Geometry(format.width, format.height).macroblocks()),
      order_(settings) {
  for (int slot = 0; Task & task : tasks_) {
    task = {.stream = this, .memory = memory_.get(), .slot = slot++};
    free_.push(&task);
  }
}

Task* Stream::acquire(bool wait) {
  if (finished_) throw UsageError("a frame was submitted after finish()");
  for (;; feeder_.wait()) {
    throw_if_failed();
    if (free_.read_available() > 0) return free_.front();
    if (!wait) return nullptr;
  }
}

void Stream::push(const Frame& frame) {
  Task* task = free_.front();
  free_.pop();
  const auto now = Clock::now();
  *task = {.stream = this,
           .memory = memory_.get(),
           .slot = task->slot,
           .frame = frame,
           .submitted = now,
           .waiting_since = now,
           .stats = {.frame = pushed_++}};
  submitted_.push(task);
  control_.ring();
}

void Stream::finish() {
  finished_ = true;
  drainer_.ring();
}

Task* Stream::pop(bool wait) {
  for (;; drainer_.wait()) {
    // Frames that were finished before a failure are still handed out.
    if (Task* task = nullptr; done_.pop(task)) {
      ++popped_;
      return task;
    }
    throw_if_failed();
    if (!wait || drained()) return nullptr;
  }
}

void Stream::release(Task* task) {
  free_.push(task);
  feeder_.ring();
}

bool Stream::drained() const {
  return finished_ && popped_ == pushed_;
}

Task* Stream::issue(Phase phase) {
  Queue& queue = phase == Phase::analyse ? submitted_ : analysed_;
  if (phase == Phase::analyse) awaits_copy_ = false;
  if (failed_ || queue.read_available() == 0) return nullptr;
  Task* task = queue.front();
  if (phase == Phase::analyse && task->frame.memory == Memory::device && !memory_->arrived(task->slot)) {
    awaits_copy_ = true;
    return nullptr;
  }
  queue.pop();
  ++in_flight_;
  task->phase = phase;
  WaitTimes& waits = task->stats.waits;
  (phase == Phase::analyse ? waits.input_us : waits.encode_us) =
      microseconds(Clock::now() - task->waiting_since);
  return task;
}

void Stream::complete(Task* task) {
  --in_flight_;
  task->waiting_since = Clock::now();
  if (task->phase == Phase::analyse) {
    plan(*task);
    if (backend_->encodes()) {
      analysed_.push(task);
      return;
    }
  }
  done_.push(task);
  drainer_.ring();
}

void Stream::plan(Task& task) {
  if (task.costs) {
    task.stats.cost = static_cast<std::int64_t>(task.costs->best);
    task.stats.scene_cut = scene_cuts_.next(*task.costs);
  }
  task.plan = order_.next(task.stats.scene_cut.value_or(false));
}

void Stream::forget_frames_in_flight() {
  in_flight_ = 0;
  awaits_copy_ = false;
}

void Stream::fail(std::exception_ptr error) {
  {
    const std::lock_guard lock(error_mutex_);
    if (!error_) error_ = std::move(error);
  }
  failed_ = true;
  feeder_.ring();
  drainer_.ring();
}

void Stream::throw_if_failed() {
  if (!failed_) return;
  const std::lock_guard lock(error_mutex_);
  std::rethrow_exception(error_);
}

}  // namespace vpipe
