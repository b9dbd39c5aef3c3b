#include "runtime/batch.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace vpipe::gpu {

Batch::Batch(Pools& pools)
    : host_table_(pools.mapped.take<std::byte>(kTableBytes)),
      device_table_(pools.device.take<std::byte>(kTableBytes)),
      report_(pools.mapped.take<Report>(1)) {
  tasks_.reserve(kMaxBatchFrames);
  timeline_.entries.reserve(kMaxBatchLaunches + 1);
}

void Batch::begin(std::span<Task* const> tasks, Span* ring, int first_span) {
  tasks_.assign(tasks.begin(), tasks.end());
  timeline_.ring = ring;
  timeline_.first = first_span;
  timeline_.entries.clear();
  table_bytes_ = 0;
  report_[0].done = 0;
}

std::size_t Batch::reserve(std::size_t bytes) {
  constexpr std::size_t kAlignment = alignof(std::max_align_t);
  if (table_bytes_ + bytes > kTableBytes) throw Error("a batch has more jobs than its table can hold");
  return std::exchange(table_bytes_, (table_bytes_ + bytes + kAlignment - 1) / kAlignment * kAlignment);
}

void Batch::upload(cudaStream_t stream) {
  check(cudaMemcpyAsync(device_table_.get(), host_table_.get(), table_bytes_, cudaMemcpyHostToDevice, stream),
        "take a batch");
}

void Batch::end_chain(cudaStream_t chain) {
  chain_ = chain;
  check(cudaEventRecord(chain_ended_.get(), chain), "record an event");
}

void Batch::follow(const Batch& earlier, cudaStream_t chain) const {
  if (earlier.chain_ != chain &&
      std::ranges::find_first_of(tasks_, earlier.tasks_, {}, &Task::memory, &Task::memory) != tasks_.end())
    check(cudaStreamWaitEvent(chain, earlier.chain_ended_.get(), 0), "wait for an event");
}

int Batch::publish(GpuClocks* clocks, cudaStream_t stream) {
  gpu::publish(timeline_, clocks, report_.get(), stream);
  return timeline_.end();
}

bool Batch::done() const {
  return std::atomic_ref(report_[0].done).load(std::memory_order_acquire) != 0;
}

void Batch::share_times() const {
  for (std::size_t i = 0; i < timeline_.entries.size(); ++i) {
    const auto [stage, first, frames, custom] = timeline_.entries[i];
    for (Task* task : tasks().subspan(first, frames)) {
      const double share_us = report_[0].launch_ns[i] / 1000.0 / frames;
      auto& time = stage != nullptr ? task->stats.stages.*stage : task->stats.stages.custom_us[custom];
      time = time.value_or(0) + share_us;
      task->stats.gpu_us = task->stats.gpu_us.value_or(0) + share_us;
    }
  }
}

}  // namespace vpipe::gpu
