#include <cmath>

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

/// `integer_sqrt` of a block's error. That is under 2^24, so a float holds it, and a rounded root is at most
/// 1 too large.
VPIPE_DEVICE std::uint32_t root(std::uint32_t error) {
  const auto nearest = static_cast<std::uint32_t>(sqrtf(static_cast<float>(error)) + 0.25F);
  return nearest * nearest > error ? nearest - 1 : nearest;
}

/// It gives the sum of `CostSums::of` over a frame, and takes the frame's `SampleGrid`.
struct SumCosts {
  static constexpr int kThreads = SampleGrid::kSquares;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const AnalysisJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const AnalysisJob& job, int /*block*/, Shared& scan) const {
    if (job.grid != nullptr) job.grid->take(job.pyramid.quarter, simt::thread());
    CostSums own;
#pragma unroll 8
    for (int i = simt::thread(); i < job.size.macroblocks(); i += kThreads) {
      const BlockCost block = simt::global(job.costs)[i];
      const std::uint32_t least = block.inter < block.intra ? block.inter : block.intra;
      own = own + CostSums{least, root(least), root(block.intra), root(squared_motion(block))};
    }
    const CostSums sums{scan(own.best, Add{}).total, scan(own.best_roots, Add{}).total,
                        scan(own.intra_roots, Add{}).total, scan(own.motion, Add{}).total};
    if (simt::thread() == 0) *job.sums = sums;
  }
};

}  // namespace

void sum_costs(const Launch<AnalysisJob>& frames) {
  launch(SumCosts{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
