#include "gpu/backend/encode_queue.hpp"

#include <algorithm>

#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

/// Each batch in flight has a side stream. CUDA has eight hardware queues, and the analysis takes two.
constexpr int kSideStreams = 6;

}  // namespace

EncodeQueue::EncodeQueue(int device, Pools& pools, SpanRing& spans, Profiler& profiler, cudaStream_t stream)
    : device_(device),
      spans_(spans),
      profiler_(profiler),
      slots_(pools, kSideStreams),
      clocks_(pools.device.take<GpuClocks>(1)) {
  check(cudaMemsetAsync(clocks_.get(), 0, sizeof(GpuClocks), stream), "clear memory");
  for (int i = 0; i < kSideStreams; ++i) profiler.name("side", slots_[i].pictures.stream());
}

void EncodeQueue::enqueue(std::span<const Task> tasks) {
  const std::int64_t number = slots_.next();
  Slot& slot = slots_.start();
  slot.progress = Progress::coding;
  slot.pictures.begin(number, tasks);
  for (const Task& task : tasks) {
    const std::int64_t last = stream_of(task).enter_batch(number);
    if (task.plan->follows && last >= slots_.oldest() && last != number)
      slot.pictures.follow(slots_[last].pictures);
  }
  code(number);
}

/// The newest batches go on first, because they are in their anchors, for which all later pictures wait.
void EncodeQueue::poll(std::vector<Completion>& finished) {
  for (std::int64_t number = slots_.oldest(); number < slots_.next(); ++number) {
    Slot& slot = slots_[number];
    end_step(number);
    if (slot.progress != Progress::coding && !slot.pictures.batch().in_flight() && retire(slot, finished))
      slots_.retire();
  }
  for (std::int64_t number = slots_.next() - 1; number >= slots_.oldest(); --number) {
    Slot& slot = slots_[number];
    if (slot.progress != Progress::coding || slot.pictures.batch().in_flight() || !spans_.has_room())
      continue;
    if (!slot.pictures.can_code() && !may_close(number)) continue;
    const TraceScope scope("control", "issue encode");
    code(number);
  }
}

/// The step that closes a batch has read the clocks, and those readings must be taken in order.
void EncodeQueue::end_step(std::int64_t number) {
  Slot& slot = slots_[number];
  Batch& batch = slot.pictures.batch();
  if (!batch.in_flight() || !batch.done() || (slot.progress != Progress::coding && number != slots_.oldest()))
    return;
  profiler_.retired(batch);
  if (slot.progress == Progress::closed) profiler_.charge_gaps(batch);
  batch.end_step(spans_);
  slot.pictures.read_verdicts();
}

/// The control thread may have served another GPU since the batch's last step.
void EncodeQueue::start_step(Batch& batch) {
  check(cudaSetDevice(device_), "start");
  batch.start_step(spans_);
}

void EncodeQueue::code(std::int64_t number) {
  Slot& slot = slots_[number];
  Batch& batch = slot.pictures.batch();
  start_step(batch);
  if (slot.pictures.can_code()) stream_of(batch.tasks().front()).coder().enqueue(slot.pictures);
  if (may_close(number)) {
    close(slot);
  } else {
    batch.publish(spans_, nullptr, slot.pictures.stream());
  }
  profiler_.issued(batch, Phase::encode);
}

bool EncodeQueue::may_close(std::int64_t number) {
  return slots_[number].pictures.has_coded_all() &&
         (number == slots_.oldest() || slots_[number - 1].progress != Progress::coding);
}

/// Each reading of the GPU's clocks must follow the last. A CUDA stream of its own for that would spend its
/// time waiting, and hold up whichever other stream shares its hardware queue.
void EncodeQueue::close(Slot& slot) {
  cudaStream_t stream = slot.pictures.stream();
  slot.pictures.measure();
  check(cudaStreamWaitEvent(stream, published_.get(), 0), "wait for an event");
  slot.pictures.batch().publish(spans_, clocks_.get(), stream);
  check(cudaEventRecord(published_.get(), stream), "record an event");
  slot.progress = Progress::closed;
}

/// Returns false if it first has to copy a packet out of the scratch memory.
bool EncodeQueue::retire(Slot& slot, std::vector<Completion>& finished) {
  const TraceScope scope("control", "retire");
  Batch& batch = slot.pictures.batch();
  const auto overflows = [](const Task& task) { return stream_of(task).overflows_slot(task); };
  if (slot.progress == Progress::closed && std::ranges::any_of(batch.tasks(), overflows)) {
    // It must not wait for room, because later batches keep their spans until this one has retired.
    static_assert(kSideStreams <= SpanRing::kReserved);
    start_step(batch);
    for (const Task& task : batch.tasks()) {
      if (overflows(task)) stream_of(task).fetch(task, slot.pictures.stream());
    }
    batch.publish(spans_, nullptr, slot.pictures.stream());
    profiler_.issued(batch, Phase::encode);
    slot.progress = Progress::fetched;
    return false;
  }
  for (const Completion& result : batch.results()) {
    Completion& done = finished.emplace_back(result);
    done.interval = batch.interval();
    stream_of(done.task).collect(done);
  }
  return true;
}

}  // namespace vpipe::gpu
