#pragma once

// Writes a frame's results where the caller of `LookAhead` reads them. A thread finds one macroblock's QP
// offset, and the first block totals the frame's costs instead.

#include "gpu/analysis/kernels.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {

struct HandOutResults {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const ResultJob& job) {
    return 1 + divide_up(job.frames.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const ResultJob& job, int block, Shared& scan) const {
    if (block == 0) return total_costs(job, scan);
    const int count = job.frames.size.macroblocks();
    const int index = (block - 1) * kThreads + simt::thread();
    // The report is copied word by word, so that a warp's writes cross the bus together.
    constexpr int kWords = sizeof(MacroblockAnalysis) / sizeof(int);
    for (int i = index; i < kWords * count; i += (blocks(job) - 1) * kThreads)
      reinterpret_cast<int*>(job.macroblocks)[i] = reinterpret_cast<const int*>(job.report)[i];
    if (index < count) job.offsets[index] = mb_tree_qp_offset(job.frames, index, job.later, job.strength);
  }

  static VPIPE_DEVICE void total_costs(const ResultJob& job, Shared& scan) {
    CostTotals own;
#pragma unroll 4
    for (int i = simt::thread(); i < job.frames.size.macroblocks(); i += kThreads)
      own = own + CostTotals::of(job.report[i]);
    const CostTotals totals{scan(own.inter, Add{}).total, scan(own.intra, Add{}).total};
    if (simt::thread() == 0) *job.totals = totals;
  }
};

}  // namespace vpipe::gpu
