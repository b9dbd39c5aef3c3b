#pragma once

// Hands out a frame's results. A thread follows one macroblock through the later frames.

#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/launch_jobs.cuh"

namespace vpipe::gpu {

struct WeighFrames {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const WeighJob& job) {
    return divide_up(job.frames.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const WeighJob& job, int block, Shared& /*shared*/) const {
    const int count = job.frames.size.macroblocks();
    const int index = block * kThreads + simt::thread();
    // Word by word, so that a warp's writes cross the bus together.
    constexpr int kWords = sizeof(MacroblockAnalysis) / sizeof(int);
    const auto* from = reinterpret_cast<const int*>(job.frames.macroblocks(job.slot));
    for (int i = index; i < kWords * count; i += blocks(job) * kThreads)
      reinterpret_cast<int*>(job.macroblocks)[i] = from[i];
    if (index < count)
      job.offsets[index] = qp_offset(job.frames.worth(job.slot, index, job.later), job.strength);
  }
};

}  // namespace vpipe::gpu
