#include "src/pipeline/stream.hpp"

#include <spdlog/fmt/fmt.h>

#include <utility>

#include "src/image/frame_checks.hpp"
#include "src/image/geometry.hpp"
#include "src/profile/tracing.hpp"

namespace vpipe {
namespace {

std::atomic<int> opened_streams = 0;

void add_time(std::optional<double>& sum, const std::optional<double>& part) {
  if (part) sum = sum.value_or(0) + *part;
}

void add_times(const Completion& done, FrameStats& stats) {
  add_time(stats.gpu_us, done.gpu_us);
  for (const auto stage :
       {&StageTimes::filter_us, &StageTimes::cost_us, &StageTimes::reduce_us, &StageTimes::decide_us,
        &StageTimes::reconstruct_us, &StageTimes::deblock_us, &StageTimes::entropy_us})
    add_time(stats.stages.*stage, done.times.*stage);
  for (int i = 0; i < kMaxCustomStages; ++i) add_time(stats.stages.custom_us[i], done.times.custom_us[i]);
}

/// Returns the frame as the backend is to read it. A lossless stream refuses one whose samples would change,
/// but leaves it to the backend to check the values of one on the device.
Frame admitted(Frame frame, const StreamConfig& config) {
  if (!config.settings.lossless) return frame;
  const FrameFormat exact = lossless_format(frame, config.format);
  if (frame.memory != Memory::device) check_depth(planes_of(frame), exact);
  if (frame.format) frame.format = exact;
  return frame;
}

}  // namespace

Stream::Stream(const VideoFormat& format, const Settings& settings, StreamParts parts)
    : backend_(std::move(parts.backend)),
      syntax_(std::move(parts.syntax)),
      rings_(parts.rings),
      size_(format.width, format.height),
      held_(rings_.frames),
      submitted_(held_.size()),
      done_(held_.size()),
      is_released_(held_.size()),
      freed_at_(held_.size()),
      released_at_(held_.size()),
      scene_cuts_(size_.macroblocks()),
      clips_(settings.scene_clips),
      shard_(std::move(parts.shard)) {
  if (backend_->encodes()) schedule_.emplace(format, settings, rings_, *syntax_, shard_ ? &*shard_ : nullptr);
  // This comes after the schedule, which refuses bad settings before any memory is allocated.
  on_backend_ = parts.open({format, settings, rings_, opened_streams++, &stages_});
  control_->add(*this);
}

Stream::~Stream() {
  control_->remove(*this);
  backend_->close(std::move(on_backend_));
}

// The feeder's side.

void Stream::add_stage(CustomStage stage) {
  if (on_backend_->config().format.grey)
    throw UsageError("a grey stream takes no custom stage, which could give it colour");
  stages_.add(std::move(stage));
}

bool Stream::wait_for_room(Clock::time_point deadline) {
  return feeder_waits(deadline, [this] { return pushed() - analysed_ < rings_.inputs; });
}

void Stream::push(const Frame& frame, const Directions& directions, const Bitrates& rates) {
  const std::int64_t index = pushed();
  const FrameScope scope("feeder", "submit", TraceEvent::Kind::arrow_start, number(), index);
  Held& next = held(index);
  std::vector<std::uint8_t> sei = std::move(next.input.sei);  // It keeps its capacity.
  sei.clear();
  syntax_->append_sei(directions.sei, sei);

  const auto handed_over = Clock::now();
  const BackendStream::Copies copies =
      on_backend_->take(index, next_slot(), admitted(frame, on_backend_->config()), directions);
  const auto taken = Clock::now();
  next = {.input = {.number = index,
                    .slot = next_slot(),
                    .frame = copies.frame,
                    .qp_offsets = copies.qp_offsets,
                    .forces_idr = directions.idr,
                    .lost_frames = losses_.lost(),
                    .sei = std::move(sei),
                    .rates = rates,
                    .flushed_packets = flushed_packets_},
          .submitted = taken,
          .waiting_since = taken,
          .waited = {.output = freed_at_[index % rings_.frames], .input = handed_over, .upload = taken},
          .stats = {.frame = index, .capture_us = frame.capture_us}};
  losses_.add_frame(frame.pts);
  count_push();
  submitted_.push(&next);
  control_->wake();
}

/// `push` copies the count into the next frame's `Input`. If the control thread sees that frame before this
/// request, it still flushes first, so the stream's bytes do not depend on timing.
void Stream::flush_first(std::int64_t packets) {
  if (packets > flushed_packets_) {
    flushed_at_ = Clock::now();
    flushed_packets_ = packets;
  }
  control_->wake();
}

void Stream::finish() {
  flushed_at_ = Clock::now();
  Session::finish();
  control_->wake();
}

// The drainer's side.

std::optional<Packet> Stream::receive(Clock::time_point deadline) {
  if (receive_error_) std::rethrow_exception(receive_error_);
  try {
    return next_packet(deadline);
  } catch (...) {
    fail(receive_error_ = std::current_exception());
    throw;
  }
}

std::optional<Packet> Stream::next_packet(Clock::time_point deadline) {
  if (lent_ != nullptr) release(*std::exchange(lent_, nullptr));
  lent_ = pop(deadline);
  if (lent_ == nullptr) return std::nullopt;

  const Held& frame = *lent_;
  const FrameScope scope("writer", "receive", TraceEvent::Kind::arrow_end, number(), frame.input.number);
  Packet packet{.data = on_backend_->packet(frame.input, *frame.plan),
                .pts = frame.input.frame.pts,
                .keyframe = frame.plan->picture.keyframe(),
                .stats = frame.stats,
                .reconstruction = frame.picture,
                .dts = frame.plan->dts,
                .duration = frame.input.frame.duration,
                .gpu = on_backend_->config().settings.gpu};
  packet.stats.type = frame.plan->picture.type;
  packet.stats.latency_us = microseconds(frame.waiting_since - frame.submitted);
  packet.stats.waits.output_us = microseconds(Clock::now() - frame.waiting_since);
  return packet;
}

const Stream::Held* Stream::pop(Clock::time_point deadline) {
  return drainer_waits(deadline, [this] {
    // Frames that were finished before a failure are still handed out.
    Held* frame = nullptr;
    done_.pop(frame) ? count_pop() : throw_if_failed();
    return frame;
  });
}

void Stream::release(const Held& frame) {
  const auto now = Clock::now();
  is_released_[frame.input.number % rings_.frames] = true;
  for (; is_released_[oldest_held_ % rings_.frames]; ++oldest_held_) {
    is_released_[oldest_held_ % rings_.frames] = false;
    freed_at_[oldest_held_ % rings_.frames] = now;
  }
  released_at_[released_ % rings_.frames] = now;
  ++released_;
  wake_feeder();
  if (rings_.coded < rings_.frames) control_->wake();
}

// The control thread's side.

Offer Stream::issue(BatchDraft& batch) {
  const Phase phase = batch.phase;
  if (phase == Phase::analyse) awaits_copy_ = false;
  if (failed()) return Offer::none;
  const std::size_t first = batch.tasks.size();
  Offer offer = Offer::none;
  if (phase == Phase::analyse) {
    offer = issue_analysis(batch);
  } else if (schedule_) {
    // This is read before `pushed()`, so a flush never passes over a frame that came before it.
    const std::int64_t flushed = finished() ? Schedule::kAllPackets : flushed_packets_.load();
    if (analysed_ == pushed()) schedule_->flush(flushed);
    offer = schedule_->issue(released_, *on_backend_, batch);
  }
  if (offer != Offer::taken) return offer;

  const auto issued = std::span(batch.tasks).subspan(first);
  Waits waited = phase == Phase::analyse ? issued.front().waited
                                         : waits_of_mini_gop(phase, static_cast<int>(issued.size()));
  waited.submission = Clock::now();
  for (Task& task : issued) {
    ++in_flight_;
    Held& frame = held(task.input->number);
    task.waited = frame.waited = waited;
    WaitTimes& waits = frame.stats.waits;
    (phase == Phase::analyse ? waits.input_us : waits.encode_us) +=
        microseconds(waited.submission - frame.waiting_since);
  }
  return offer;
}

Offer Stream::issue_analysis(BatchDraft& batch) {
  if (batch.pass == rings_.analysis_batch || submitted_.read_available() == 0) return Offer::none;
  Held& frame = *submitted_.front();
  if (schedule_ && !schedule_->can_analyse(frame.input.number)) return Offer::none;
  if (!batch.has_room(1, size_)) return Offer::no_room;
  awaits_copy_ = !on_backend_->arrived(frame.input.slot);
  if (awaits_copy_) {
    frame.waited.upload = Clock::now();
    return Offer::none;
  }
  submitted_.pop();
  batch.add({on_backend_.get(), Phase::analyse, &frame.input, nullptr, frame.waited}, size_);
  return Offer::taken;
}

/// Besides earlier batches, a mini-GOP may have waited for a flush, and for room in the ring of coded
/// pictures.
Waits Stream::waits_of_mini_gop(Phase phase, int frames) {
  Waits waits{.input = flushed_at_};
  if (phase != Phase::encode) return waits;
  encodes_issued_ += frames;
  if (const std::int64_t needed = encodes_issued_ - rings_.coded; needed > 0)
    waits.output = released_at_[(needed - 1) % rings_.frames];
  return waits;
}

void Stream::complete(const Completion& done) {
  --in_flight_;
  Held& frame = held(done.task.input->number);
  frame.waiting_since = Clock::now();
  frame.picture = done.picture;
  add_times(done, frame.stats);
  if (done.task.phase == Phase::analyse) return complete_analysis(done, frame);
  if (done.task.phase == Phase::encode) {
    frame.plan = done.task.plan;
    frame.stats.qp = done.qp;
    frame.stats.psnr_y = done.psnr_y;
    frame.stats.gpu_interval = done.interval;
  }
  schedule_->complete(done);
  while (const auto next = schedule_->deliver()) hand_out(held(*next));
}

void Stream::complete_analysis(const Completion& done, Held& frame) {
  if (done.exceeds_depth) {
    const int depth = on_backend_->config().format.bit_depth;
    fail(std::make_exception_ptr(Error(fmt::format(
        "the frame with the pts {} has a value that does not fit: a lossless stream of {} bits holds 0 to {}",
        frame.input.frame.pts, depth, (1 << depth) - 1))));
  }
  if (failed()) return;  // The frame may have missed a custom stage.
  frame.stats.clipped = done.clipped;
  if (done.costs) {
    frame.stats.cost = static_cast<std::int64_t>(done.costs->best);
    frame.stats.scene_cut = scene_cuts_.next(*done.costs);
    if (frame.input.number > 0 && frame.stats.scene_cut == false)
      frame.stats.motion = 2.0 * done.costs->motion / (size_.macroblocks() << kMotionBits);
  }
  frame.stats.starts_clip = clips_ && clips_->next(frame.input.frame, frame.stats.scene_cut == true);
  if (shard_) shard_->forget_last_chunk(frame.stats);
  ++analysed_;
  if (!schedule_) return hand_out(frame);
  schedule_->add(done, frame.stats);
  has_news_for_feeder_ = rings_.inputs < rings_.frames;
}

void Stream::hand_out(Held& frame) {
  done_.push(&frame);
  has_news_for_drainer_ = true;
}

void Stream::announce() {
  if (std::exchange(has_news_for_feeder_, false)) wake_feeder();
  if (std::exchange(has_news_for_drainer_, false)) wake_drainer();
}

void Stream::forget_frames_in_flight() {
  in_flight_ = 0;
  awaits_copy_ = false;
}

// Any thread.

void Stream::fail(const std::exception_ptr& error) {
  Session::fail(error);
  // This comes second, or a frame that skipped a stage could still be taken for sound.
  stages_.stop();
}

}  // namespace vpipe
