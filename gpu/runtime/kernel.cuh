#pragma once

// A kernel is a struct with
//   kThreads, kMinBlocks    a block's size, and how many should fit on a multiprocessor;
//   Shared                  a block's shared memory;
//   blocks(job)             how many blocks that job needs, perhaps none;
//   run(job, block, shared) what each thread does. It may return early, a whole warp at a time if it uses
//                           warp-wide calls.
// Its members are the launch's parameters.

#include <algorithm>
#include <type_traits>
#include <typeinfo>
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
VPIPE_DEVICE void open_span(Span* span, int blocks) {
  if (simt::thread() != 0 || simt::block_x() != 0 || simt::block_y() != 0) return;
  simt::store_relaxed(&span->begin, simt::now_ns());
  simt::atomic_add(&span->running, blocks);
}

/// One thread of each block calls it, last.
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
  Span* span;
  int blocks;
  int gate;
  bool ragged;   ///< Whether some job needs fewer blocks than the others.
  bool chained;  ///< See `Timeline::chained`.
};

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::kThreads,
                                  std::min(Kernel::kMinBlocks, simt::kResidentThreads / Kernel::kThreads))
    run(Kernel kernel, const Job* __restrict__ jobs, Grid grid) {
  __shared__ typename Kernel::Shared shared;
  __shared__ int warps_left;
  if (simt::thread() == 0) warps_left = Kernel::kThreads / 32;
  simt::sync_block();
  const Job& job = jobs[simt::block_y()];
  const bool needed = !grid.ragged || simt::block_x() < kernel.blocks(job);
  simt::wait_for_last_kernel();
  if (!kLeavesGpuIdle<Kernel> && grid.chained) simt::admit_next_kernel();
  open_span(grid.span, grid.blocks);
  if (needed && (grid.gate == 0 || passes(job, grid.gate))) kernel.run(job, simt::block_x(), shared);
  // No barrier: a warp that ends gives its registers to the next block, while a slower one goes on.
  simt::sync_warp();
  if (simt::thread() % 32 == 0 && simt::atomic_add(&warps_left, -1) == 1) leave_span(grid.span);
}

/// One launch for all of `frames`' jobs.
template <class Kernel, class Job>
void launch(const Kernel& kernel, Stage stage, const Launch<Job>& frames) {
  int blocks = 0;
  int needed = 0;
  for (int i = 0; i < frames.count; ++i) {
    const int own = kernel.blocks(frames.host_jobs[frames.first + i]);
    blocks = std::max(blocks, own);
    needed += own;
  }
  if (blocks == 0) return;
  Span* span =
      frames.timeline->add({stage, frames.first, frames.count, 0, typeid(Kernel).name(), frames.stream});
  const Grid grid{span, blocks * frames.count, frames.gate, needed < blocks * frames.count,
                  frames.timeline->chained};
  check(simt::launch<run<Kernel, Job>>(blocks, frames.count, Kernel::kThreads, frames.stream, kernel,
                                       frames.device_jobs + frames.first, grid),
        "launch a kernel");
}

}  // namespace vpipe::gpu
