#include "gpu/backend/encode_queue.hpp"

#include <algorithm>

#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

/// CUDA has eight hardware queues, and the analysis takes two.
constexpr int kLanes = 6;

}  // namespace

EncodeQueue::EncodeQueue(int device, Pools& pools, SpanRing& spans, Profiler& profiler, cudaStream_t stream)
    : device_(device),
      spans_(spans),
      profiler_(profiler),
      lanes_(pools, kLanes),
      clocks_(pools.device.take<GpuClocks>(1)) {
  check(cudaMemsetAsync(clocks_.get(), 0, sizeof(GpuClocks), stream), "clear memory");
  for (int i = 0; i < kLanes; ++i) profiler.name("encode", lanes_[i].pictures.lane());
}

void EncodeQueue::enqueue(std::span<const Task> tasks) {
  const std::int64_t number = lanes_.next();
  Lane& lane = lanes_.start();
  lane.progress = Progress::coding;
  lane.pictures.begin(number, tasks);
  for (const Task& task : tasks) {
    const std::int64_t last = stream_of(task).enter_batch(number);
    if (task.plan->follows && last >= lanes_.oldest() && last != number)
      lane.pictures.follow(lanes_[last].pictures);
  }
  code(number);
}

void EncodeQueue::poll(std::vector<Completion>& finished) {
  for (std::int64_t number = lanes_.oldest(); number < lanes_.next(); ++number) {
    Lane& lane = lanes_[number];
    end_step(number);
    if (lane.pictures.batch().in_flight()) continue;
    if (lane.progress != Progress::coding) {
      if (retire(lane, finished)) lanes_.retire();
    } else if (spans_.has_room() && (lane.pictures.can_code() || may_close(number))) {
      const TraceScope scope("control", "issue encode");
      code(number);
    }
  }
}

/// The step that closes a batch has read the clocks, and those readings must be taken in order.
void EncodeQueue::end_step(std::int64_t number) {
  Lane& lane = lanes_[number];
  Batch& batch = lane.pictures.batch();
  if (!batch.in_flight() || !batch.done() || (lane.progress != Progress::coding && number != lanes_.oldest()))
    return;
  profiler_.retired(batch);
  if (lane.progress == Progress::closed) profiler_.charge_gaps(batch);
  batch.end_step(spans_);
  lane.pictures.read_verdicts();
}

/// The control thread may have served another GPU since the batch's last step.
void EncodeQueue::start_step(Batch& batch) {
  check(cudaSetDevice(device_), "start");
  batch.start_step(spans_);
}

void EncodeQueue::code(std::int64_t number) {
  Lane& lane = lanes_[number];
  Batch& batch = lane.pictures.batch();
  start_step(batch);
  if (lane.pictures.can_code()) stream_of(batch.tasks().front()).coder().enqueue(lane.pictures);
  if (may_close(number)) {
    close(lane);
  } else {
    batch.publish(spans_, nullptr, lane.pictures.lane());
  }
  profiler_.issued(batch, Phase::encode);
}

bool EncodeQueue::may_close(std::int64_t number) {
  return lanes_[number].pictures.has_coded_all() &&
         (number == lanes_.oldest() || lanes_[number - 1].progress != Progress::coding);
}

/// Each reading of the GPU's clocks must follow the last. A CUDA stream of its own for that would spend its
/// time waiting, and hold up whichever other stream shares its hardware queue.
void EncodeQueue::close(Lane& lane) {
  cudaStream_t stream = lane.pictures.lane();
  lane.pictures.measure();
  check(cudaStreamWaitEvent(stream, published_.get(), 0), "wait for an event");
  lane.pictures.batch().publish(spans_, clocks_.get(), stream);
  check(cudaEventRecord(published_.get(), stream), "record an event");
  lane.progress = Progress::closed;
}

/// Returns false if it first has to copy a packet out of the scratch memory.
bool EncodeQueue::retire(Lane& lane, std::vector<Completion>& finished) {
  const TraceScope scope("control", "retire");
  Batch& batch = lane.pictures.batch();
  const auto overflows = [](const Task& task) { return stream_of(task).overflows_slot(task); };
  if (lane.progress == Progress::closed && std::ranges::any_of(batch.tasks(), overflows)) {
    if (!spans_.has_room()) return false;
    start_step(batch);
    for (const Task& task : batch.tasks()) {
      if (overflows(task)) stream_of(task).fetch(task, lane.pictures.lane());
    }
    batch.publish(spans_, nullptr, lane.pictures.lane());
    profiler_.issued(batch, Phase::encode);
    lane.progress = Progress::fetched;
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
