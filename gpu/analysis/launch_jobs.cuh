#pragma once

// Runs a kernel of the kind that runtime/kernel.cuh describes, with the jobs among the launch's parameters.
// No table then has to outlive the call, so the host may run ahead of the stream by any number of calls.

#include <algorithm>
#include <vector>
#include "gpu/platform/arithmetic.cuh"

#include "gpu/analysis/kernels.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {

template <class Job>
struct JobParameters {
  static constexpr int kMost = 3840 / sizeof(Job);  // A launch has 4 KB for all its parameters.
  Job jobs[kMost];
};

VPIPE_DEVICE void clock_in(BusyClock* clock) {
  if (simt::thread() == 0 && simt::atomic_add(&clock->running, 1) == 0)
    simt::atomic_add_wide(&clock->nanoseconds, -simt::now_ns());
}

VPIPE_DEVICE void clock_out(BusyClock* clock) {
  simt::sync_block();
  if (simt::thread() != 0) return;
  const std::int64_t now = simt::now_ns();
  if (simt::atomic_add(&clock->running, -1) == 1) simt::atomic_add_wide(&clock->nanoseconds, now);
}

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::kThreads,
                                  std::min(Kernel::kMinBlocks, simt::kResidentThreads / Kernel::kThreads))
    run_jobs(const Kernel kernel, const JobParameters<Job> parameters, BusyClock* clock) {
  __shared__ typename Kernel::Shared shared;
  const Job job = parameters.jobs[simt::block_y()];
  // It admits no kernel early: the next may be the caller's, or one that reads its jobs before it waits.
  simt::wait_for_last_kernel();
  if (simt::block_x() >= kernel.blocks(job)) return;
  if (clock != nullptr) clock_in(clock);
  kernel.run(job, simt::block_x(), shared);
  if (clock != nullptr) clock_out(clock);
}

template <class Kernel, class Job>
void launch_jobs(const Kernel& kernel, const std::vector<Job>& jobs, StageQueue queue) {
  JobParameters<Job> parameters{};
  for (std::size_t first = 0; first < jobs.size(); first += parameters.kMost) {
    const auto count = static_cast<int>(std::min<std::size_t>(jobs.size() - first, parameters.kMost));
    int blocks = 0;
    for (int i = 0; i < count; ++i) {
      parameters.jobs[i] = jobs[first + i];
      blocks = std::max(blocks, kernel.blocks(jobs[first + i]));
    }
    check(simt::launch<run_jobs<Kernel, Job>>(blocks, count, Kernel::kThreads, queue.stream, kernel,
                                              parameters, queue.clock),
          "launch a kernel");
  }
}

}  // namespace vpipe::gpu
