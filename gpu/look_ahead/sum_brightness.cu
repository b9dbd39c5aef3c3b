// The sums from which the host finds a fade.

#include "gpu/common/block_scan.cuh"
#include "gpu/look_ahead/look_ahead.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct SumBrightness : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<BrightnessSums, kThreads>;

  static constexpr int blocks(const LookJob& job) { return job.brightness != nullptr ? 1 : 0; }

  VPIPE_DEVICE void run(const LookJob& job, int /*block*/, Shared& scan) const {
    const Lead* leads = job.frames.leads(0);
    BrightnessSums own{};
#pragma unroll 8
    for (int i = simt::thread(); i < job.frames.size.macroblocks(); i += kThreads) {
      const std::int64_t x = leads[i].reference_mean;
      const std::int64_t y = leads[i].mean;
      if (x != Lead::kNoMatch) own = own + BrightnessSums{1, x, y, x * x, y * y, x * y};
    }
    const BrightnessSums sums = scan(own, Add{}).total;
    if (simt::thread() == 0) *job.brightness = sums;
  }
};

}  // namespace

void sum_brightness(const Launch<LookJob>& frames) {
  launch(SumBrightness{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
