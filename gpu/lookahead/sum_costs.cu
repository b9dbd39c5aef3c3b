#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

struct SumCosts {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const AnalysisJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const AnalysisJob& job, int /*block*/, Shared& scan) const {
    CostSums own;
    for (int i = simt::thread(); i < job.size.macroblocks(); i += kThreads)
      own = own + CostSums::of(job.costs[i]);
    const CostSums sums{scan(own.best, Add{}).total, scan(own.best_roots, Add{}).total,
                        scan(own.intra_roots, Add{}).total};
    if (simt::thread() == 0) *job.sums = sums;
  }
};

}  // namespace

void sum_costs(const Launch<AnalysisJob>& frames) {
  launch(SumCosts{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
