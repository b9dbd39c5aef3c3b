#pragma once

// A kernel is a struct with
//   kThreads, kMinBlocks    a block's size, and how many should fit on a multiprocessor;
//   Shared                  a block's shared memory;
//   blocks(job)             how many blocks that job needs, perhaps none;
//   run(job, block, shared) what each thread does. It may return early, a whole warp at a time if it uses
//                           warp-wide calls.
// Its members are the launch's parameters.

#include <algorithm>
#include <climits>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "gpu/platform/simt.cuh"
#include "gpu/runtime/check.hpp"
#include "gpu/runtime/launch.hpp"

namespace vpipe::gpu {

struct NoSharedMemory {};

/// A base for a kernel that runs long on few warps. Other streams' work gets the rest of the GPU, rather than
/// the next kernel's waiting blocks.
struct LeavesGpuIdle {};

template <class Kernel>
inline constexpr bool kLeavesGpuIdle = std::is_base_of_v<LeavesGpuIdle, Kernel>;

// Neither end of a span waits for memory, so timing adds almost nothing to a kernel.

/// The span runs until `leave_span` has been called `timers` times.
VPIPE_DEVICE void open_span(Span* span, int timers) {
  if (simt::thread() != 0 || simt::block_x() != 0 || simt::block_y() != 0) return;
  simt::store_relaxed(&span->begin, simt::now_ns());
  simt::atomic_add(&span->running, timers);
}

/// A thread calls this as the last thing that it does.
VPIPE_DEVICE void leave_span(Span* span) {
  simt::atomic_max(&span->end, simt::now_ns());
  simt::atomic_add(&span->running, -1);
}

VPIPE_DEVICE void close_span(Span* span) {
  simt::sync_block();
  if (simt::thread() == 0) leave_span(span);
}

/// What a launch's blocks share.
struct Grid {
  Span* span;  ///< It may be null only if the jobs are a `JobPack`.
  int blocks;
  int gate;
  bool ragged;   ///< Whether some job needs fewer blocks than the others.
  bool chained;  ///< See `Timeline::chained`.
  /// Whether the span ends with the last of all warps, or with the last of the blocks' first warps. Among
  /// thousands of warps that do the same kind of work, those two end together.
  bool times_every_warp;
};

/// As many jobs as fit in the 4 KB that a launch has for all its parameters.
template <class Job>
struct JobPack {
  static constexpr int kMost = 3840 / sizeof(Job);
  Job jobs[kMost];

  constexpr const Job& operator[](int index) const { return jobs[index]; }
};

/// How a kernel gets its jobs. The encoder's jobs lie in a table on the device, and are read in place.
template <class Job>
struct JobPassing {
  using Parameter = const Job* __restrict__;
  using Own = const Job&;
  static constexpr bool kAlwaysTimed = true;
};

/// A block copies its job out of a pack. Taking its address could make every thread copy the whole pack.
template <class Job>
struct JobPassing<JobPack<Job>> {
  using Parameter = JobPack<Job>;
  using Own = const Job;
  static constexpr bool kAlwaysTimed = false;
};

/// Runs every kernel of this kind. Each row of the grid takes one job.
template <class Kernel, class Jobs>
__global__ void __launch_bounds__(Kernel::kThreads, std::min({Kernel::kMinBlocks, simt::kResidentBlocks,
                                                              simt::kResidentThreads / Kernel::kThreads}))
    run(const Kernel kernel, const typename JobPassing<Jobs>::Parameter jobs, const Grid grid) {
  __shared__ typename Kernel::Shared shared;
  const bool timed = JobPassing<Jobs>::kAlwaysTimed || grid.span != nullptr;
  typename JobPassing<Jobs>::Own job = jobs[simt::block_y()];
  const bool needed = !grid.ragged || simt::block_x() < kernel.blocks(job);
  simt::wait_for_last_kernel();
  if (!kLeavesGpuIdle<Kernel> && grid.chained) simt::admit_next_kernel();
  if (timed)
    open_span(grid.span, grid.times_every_warp ? grid.blocks * (Kernel::kThreads / 32) : grid.blocks);
  if (needed && (grid.gate == 0 || simt::ballot(passes(job, grid.gate)) != 0))
    kernel.run(job, simt::block_x(), shared);
  if (!timed || (simt::thread() >= 32 && !grid.times_every_warp)) return;
  simt::sync_warp();
  if (simt::thread() % 32 == 0) leave_span(grid.span);
}

/// The grid for `count` jobs, which is as wide as the job with the most blocks needs. It is not yet timed.
template <class Kernel, class Job>
Grid grid_for(const Kernel& kernel, const Job* jobs, int count) {
  int most = 0;
  int least = INT_MAX;
  for (int i = 0; i < count; ++i) {
    const int own = kernel.blocks(jobs[i]);
    most = std::max(most, own);
    least = std::min(least, own);
  }
  constexpr int kFewWarps = 1024;
  return {nullptr, most * count,
          0,       least < most,
          false,   kLeavesGpuIdle<Kernel> || most * count * (Kernel::kThreads / 32) <= kFewWarps};
}

template <class Jobs, class Kernel>
void launch_grid(const Kernel& kernel, const typename JobPassing<Jobs>::Parameter& jobs, int count,
                 const Grid& grid, cudaStream_t stream) {
  check(simt::launch<run<Kernel, Jobs>>(grid.blocks / count, count, Kernel::kThreads, stream, kernel, jobs,
                                        grid),
        "launch a kernel");
}

/// Runs all the jobs in `frames`' table in one launch, which counts towards `stage` on their timeline.
template <class Kernel, class Job>
void launch(const Kernel& kernel, Stage stage, const Launch<Job>& frames) {
  Grid grid = grid_for(kernel, frames.begin(), frames.count);
  if (grid.blocks == 0) return;
  grid.span =
      frames.timeline->add({stage, frames.first, frames.count, 0, typeid(Kernel).name(), frames.stream});
  grid.gate = frames.gate;
  grid.chained = frames.timeline->chained;
  launch_grid<Job>(kernel, frames.device_jobs + frames.first, frames.count, grid, frames.stream);
}

/// Runs `jobs` in as many launches as it takes to pass them among the parameters. No table has to outlive the
/// call, so the host may run ahead of the stream by any number of calls. The launches are never chained,
/// since the next kernel may be the caller's.
template <class Kernel, class Job>
void launch(const Kernel& kernel, const std::vector<Job>& jobs, Queue queue) {
  JobPack<Job> pack{};
  for (std::size_t first = 0; first < jobs.size(); first += pack.kMost) {
    const auto count = static_cast<int>(std::min<std::size_t>(jobs.size() - first, pack.kMost));
    std::copy_n(&jobs[first], count, pack.jobs);
    Grid grid = grid_for(kernel, pack.jobs, count);
    if (grid.blocks == 0) continue;
    if (queue.clock != nullptr) grid.span = &queue.clock->last;
    launch_grid<JobPack<Job>>(kernel, pack, count, grid, queue.stream);
    if (queue.clock != nullptr) add_last_span(queue.clock, queue.stream);
  }
}

}  // namespace vpipe::gpu
