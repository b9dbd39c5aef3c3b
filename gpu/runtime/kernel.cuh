#pragma once

// A kernel is a struct with
//   kThreads, kMinBlocks    a block's size, and how many should fit on a multiprocessor;
//   Shared                  a block's shared memory;
//   blocks(job)             how many blocks that job needs, perhaps none;
//   run(job, block, shared) what each thread does. It may return early, a whole warp at a time if it uses
//                           warp-wide calls.
// Its members are the launch's parameters.

#include <algorithm>
#include <simt.cuh>
#include <type_traits>
#include <typeinfo>

#include "runtime/check.hpp"
#include "runtime/launch.hpp"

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

VPIPE_DEVICE void close_span(Span* span) {
  simt::sync_block();
  if (simt::thread() != 0) return;
  simt::atomic_max(&span->end, simt::now_ns());
  simt::atomic_add(&span->running, -1);
}

template <class Kernel, class Job>
__global__ void __launch_bounds__(Kernel::kThreads,
                                  std::min(Kernel::kMinBlocks, simt::kResidentThreads / Kernel::kThreads))
    run(Kernel kernel, const Job* __restrict__ jobs, Span* span, int blocks, int attempt) {
  __shared__ typename Kernel::Shared shared;
  const Job& job = jobs[simt::block_y()];
  const bool needed = simt::block_x() < kernel.blocks(job);
  simt::wait_for_last_kernel();
  if (!kLeavesGpuIdle<Kernel>) simt::admit_next_kernel();
  open_span(span, blocks);
  if (needed && (attempt == 0 || wants(job, attempt))) kernel.run(job, simt::block_x(), shared);
  if (kLeavesGpuIdle<Kernel>) simt::admit_next_kernel();
  close_span(span);
}

/// One launch for all of `frames`' jobs.
template <class Kernel, class Job>
void launch(const Kernel& kernel, Stage stage, const Launch<Job>& frames) {
  int blocks = 0;
  for (int i = 0; i < frames.count; ++i)
    blocks = std::max(blocks, kernel.blocks(frames.host_jobs[frames.first + i]));
  if (blocks == 0) return;
  Span* span =
      frames.timeline->add({stage, frames.first, frames.count, 0, typeid(Kernel).name(), frames.stream});
  check(simt::launch<run<Kernel, Job>>(blocks, frames.count, Kernel::kThreads, frames.stream, kernel,
                                       frames.device_jobs + frames.first, span, blocks * frames.count,
                                       frames.attempt),
        "launch a kernel");
}

}  // namespace vpipe::gpu
