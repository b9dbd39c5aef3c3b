#include "src/stream.hpp"

#include <algorithm>
#include <utility>

#include "src/geometry.hpp"
#include "src/h264/headers.hpp"
#include "src/patience.hpp"
#include "src/profile/tracing.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

std::atomic<int> opened_streams = 0;

Rings rings_for(const Backend& backend, const VideoFormat& format, const Settings& settings) {
  const Geometry size(format.width, format.height);
  const CodingTools tools(settings);
  return backend.encodes() ? Rings(size, tools) : Rings(size, tools.frames_held);
}

}  // namespace

Stream::Stream(std::shared_ptr<Backend> backend, const VideoFormat& format, const Settings& settings,
               Doorbell& control)
    : number_(opened_streams++),
      backend_(std::move(backend)),
      rings_(rings_for(*backend_, format, settings)),
      tasks_(rings_.frames),
      submitted_(tasks_.size()),
      done_(tasks_.size()),
      control_(control),
      is_released_(tasks_.size()),
      freed_at_(tasks_.size()),
      released_at_(tasks_.size()),
      scene_cuts_(Geometry(format.width, format.height).macroblocks()),
      schedule_(backend_->encodes() ? std::optional<Schedule>(std::in_place, format, settings, rings_, tasks_)
                                    : std::nullopt),
      memory_(backend_->open(format, settings, rings_)) {}

Stream::~Stream() {
  backend_->close(std::move(memory_));
}

std::optional<int> Stream::acquire(Clock::time_point deadline) {
  if (finished_) throw UsageError("a frame was submitted after finish()");
  do {
    throw_if_failed();
    if (!full() && pushed_ - analysed_ < rings_.inputs) return static_cast<int>(pushed_ % rings_.inputs);
  } while (wait_or_warn(feeder_, deadline, full() && !has_drainer_ ? kUndrained : nullptr));
  return std::nullopt;
}

void Stream::push(const Frame& frame, const Directions& directions, const Bitrates& rates) {
  const FrameScope scope("feeder", "submit", TraceEvent::Kind::arrow_start, number_, pushed_);
  Task& task = tasks_[pushed_ % rings_.frames];
  std::vector<std::uint8_t> sei = std::move(task.sei);
  sei.clear();
  h264::append_sei(directions.sei, sei);
  task = {.stream = this,
          .memory = memory_.get(),
          .slot = static_cast<int>(pushed_ % rings_.inputs),
          .frame = frame,
          .forces_idr = directions.idr,
          .lost_frames = losses_.lost(),
          .sei = std::move(sei),
          .rates = rates,
          .demanded = demanded_,
          .waited = {.output = freed_at_[pushed_ % rings_.frames], .input = Clock::now()},
          .stats = {.frame = pushed_, .capture_us = frame.capture_us}};
  memory_->take(task, directions);
  losses_.add_frame(frame.pts);
  task.submitted = task.waiting_since = task.waited.upload = Clock::now();
  feeding_thread_ = std::this_thread::get_id();
  ++pushed_;
  submitted_.push(&task);
  control_.ring();
}

/// The next frame carries the demand too, so it acts between the same frames however soon that comes.
void Stream::demand(std::int64_t packets) {
  if (packets > demanded_) {
    demanded_at_ = Clock::now();
    demanded_ = packets;
  }
  control_.ring();
}

void Stream::finish() {
  demanded_at_ = Clock::now();
  finished_ = true;
  control_.ring();
  drainer_.ring();
}

Task* Stream::pop(Clock::time_point deadline) {
  const auto feeds = [this] { return feeding_thread_ == std::this_thread::get_id(); };
  has_drainer_ = true;
  do {
    // Frames that were finished before a failure are still handed out.
    if (Task* task = nullptr; done_.pop(task)) {
      ++popped_;
      return task;
    }
    throw_if_failed();
    if (deadline == kAtOnce || drained()) return nullptr;
    // The thread that feeds is about to sleep, so the frames that the look-ahead wants would never come.
    if (feeds() && popped_ < pushed_) demand(popped_ + 1);
  } while (wait_or_warn(drainer_, deadline, feeds() && popped_ == pushed_ ? kUnfed : nullptr));
  return nullptr;
}

void Stream::release(Task* task) {
  const auto now = Clock::now();
  is_released_[task->stats.frame % rings_.frames] = true;
  for (; is_released_[oldest_held_ % rings_.frames]; ++oldest_held_) {
    is_released_[oldest_held_ % rings_.frames] = false;
    freed_at_[oldest_held_ % rings_.frames] = now;
  }
  released_at_[released_ % rings_.frames] = now;
  ++released_;
  feeder_.ring();
  if (rings_.coded < rings_.frames) control_.ring();
}

bool Stream::drained() const {
  return finished_ && popped_ == pushed_;
}

void Stream::issue(Phase phase, std::vector<Task*>& batch) {
  if (phase == Phase::analyse) awaits_copy_ = false;
  if (failed_) return;
  const std::size_t first = batch.size();
  if (phase == Phase::analyse) {
    issue_analysis(batch);
  } else if (schedule_) {
    // Read before `pushed_`, which is then no older.
    const std::int64_t demanded = finished_ ? Schedule::kAllPackets : demanded_.load();
    if (analysed_ == pushed_) schedule_->hurry(demanded);
    schedule_->issue(phase, released_, batch);
  }
  const auto issued = std::span(batch).subspan(first);
  if (issued.empty()) return;
  const Waits waited = phase == Phase::analyse ? issued.front()->waited
                                               : waits_of_group(phase, static_cast<int>(issued.size()));
  for (Task* task : issued) {
    ++in_flight_;
    task->phase = phase;
    task->waited = waited;
    task->waited.submission = Clock::now();
    WaitTimes& waits = task->stats.waits;
    (phase == Phase::analyse ? waits.input_us : waits.encode_us) +=
        microseconds(task->waited.submission - task->waiting_since);
  }
}

/// Beside the batches before it, a group may have needed a demand, and room among the coded pictures.
Waits Stream::waits_of_group(Phase phase, int frames) {
  Waits waits{.input = demanded_at_};
  if (phase != Phase::encode) return waits;
  encodes_issued_ += frames;
  if (const std::int64_t needed = encodes_issued_ - rings_.coded; needed > 0)
    waits.output = released_at_[(needed - 1) % rings_.frames];
  return waits;
}

void Stream::issue_analysis(std::vector<Task*>& batch) {
  if (submitted_.read_available() == 0) return;
  Task* task = submitted_.front();
  awaits_copy_ = !memory_->arrived(task->slot);
  if (awaits_copy_) {
    task->waited.upload = Clock::now();
    return;
  }
  submitted_.pop();
  batch.push_back(task);
}

void Stream::complete(Task* task) {
  --in_flight_;
  task->waiting_since = Clock::now();
  if (task->phase == Phase::analyse) return take_analysis(*task);
  schedule_->complete(*task);
  while (Task* next = schedule_->deliver()) hand_out(next);
}

void Stream::take_analysis(Task& task) {
  if (failed_) return;  // It may have missed a custom stage.
  if (task.costs) {
    task.stats.cost = static_cast<std::int64_t>(task.costs->best);
    task.stats.scene_cut = scene_cuts_.next(*task.costs);
  }
  ++analysed_;
  if (!schedule_) return hand_out(&task);
  schedule_->add(task);
  if (rings_.inputs < rings_.frames) feeder_.ring();
}

void Stream::hand_out(Task* task) {
  done_.push(task);
  drainer_.ring();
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

void Stream::run_stage(int index, const StageBatch& batch) {
  try {
    if (!failed_) stages_.run(index, batch);
  } catch (...) {
    fail(std::current_exception());
  }
}

void Stream::throw_if_failed() {
  if (!failed_) return;
  const std::lock_guard lock(error_mutex_);
  std::rethrow_exception(error_);
}

}  // namespace vpipe
