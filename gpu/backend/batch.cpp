#include "gpu/backend/batch.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

/// Whether each of a batch's kernels waits for the one before, with little else to run beside them. That is
/// so with no B pictures, if rate control makes a picture wait for the last one's size, or if the stream is
/// alone.
bool is_chained(std::span<const Task> tasks) {
  const StreamConfig& config = tasks.front().stream->config();
  const CodingTools tools(config.settings);
  if (tools.bframes > 0 || config.rings.batches_gops) return false;
  return tools.rate_control() != RateControl::none ||
         std::ranges::count(tasks, tasks.front().stream, &Task::stream) == std::ssize(tasks);
}

}  // namespace

Batch::Batch(Pools& pools)
    : host_table_(pools.mapped.take<std::byte>(kTableBytes)),
      device_table_(pools.device.take<std::byte>(kTableBytes)),
      report_(pools.mapped.take<Report>(1)) {
  tasks_.reserve(kMaxBatchFrames);
  results_.reserve(kMaxBatchFrames);
  timeline_.entries.reserve(kMaxBatchLaunches + 1);
}

void Batch::begin(std::span<const Task> tasks) {
  tasks_.assign(tasks.begin(), tasks.end());
  results_.clear();
  for (const Task& task : tasks) results_.push_back({task});
  timeline_.chained = is_chained(tasks);
  table_bytes_ = 0;
  upload_->stream = nullptr;
}

void Batch::start_step(SpanRing& spans) {
  spans.open(timeline_);
  in_flight_ = true;
  report_[0].done = 0;
}

bool Batch::has_host_frames() const {
  return std::ranges::any_of(tasks_,
                             [](const Task& task) { return task.input->frame.memory != Memory::device; });
}

std::size_t Batch::reserve(std::size_t bytes) {
  constexpr std::size_t kAlignment = alignof(std::max_align_t);
  if (table_bytes_ + bytes > kTableBytes) throw Error("a batch has more jobs than its table can hold");
  return std::exchange(table_bytes_, (table_bytes_ + bytes + kAlignment - 1) / kAlignment * kAlignment);
}

void Batch::time_upload(cudaStream_t stream) {
  if (!is_tracing() || !has_host_frames()) return;
  upload_->stream = stream;
  check(upload_->timer.start(stream), "time a copy");
  upload_->issued = Clock::now();
}

void Batch::upload(cudaStream_t stream) {
  check(cudaMemcpyAsync(device_table_.get(), host_table_.get(), table_bytes_, cudaMemcpyHostToDevice, stream),
        "take a batch");
  if (upload_->stream != nullptr) check(upload_->timer.stop(stream), "time a copy");
}

void Batch::publish(SpanRing& spans, GpuClocks* clocks, cudaStream_t stream) {
  last_stream_ = stream;
  gpu::publish(timeline_, clocks, report_.get(), stream);
  spans.close(timeline_);
}

bool Batch::done() const {
  return std::atomic_ref(report_[0].done).load(std::memory_order_acquire) != 0;
}

void Batch::end_step(SpanRing& spans) {
  spans.release(timeline_);
  in_flight_ = false;
  for (std::size_t i = 0; i < timeline_.entries.size(); ++i) {
    const Timeline::Entry& entry = timeline_.entries[i];
    const auto [begin, end] = report_[0].launches[i];
    for (Completion& done : std::span(results_).subspan(entry.first_frame, entry.frames)) {
      const double share_us = static_cast<double>(end - begin) / 1000 / entry.frames;
      StageTimes& times = done.times;
      auto& time = entry.stage != nullptr ? times.*entry.stage : times.custom_us[entry.custom_stage];
      time = time.value_or(0) + share_us;
      done.gpu_us = done.gpu_us.value_or(0) + share_us;
    }
  }
}

}  // namespace vpipe::gpu
