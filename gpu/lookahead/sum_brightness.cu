// Makes the sums from which the host finds a fade.

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {
namespace {

struct SumBrightness : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<BrightnessSums, kThreads>;

  static constexpr int blocks(const LookAheadJob& job) { return job.brightness != nullptr ? 1 : 0; }

  VPIPE_DEVICE void run(const LookAheadJob& job, int /*block*/, Shared& scan) const {
    const LookAheadBlock* look_ahead_blocks = job.frames.look_ahead_blocks(0);
    BrightnessSums own{};
#pragma unroll 8
    for (int i = simt::thread(); i < job.frames.size.macroblocks(); i += kThreads) {
      const std::int64_t x = look_ahead_blocks[i].reference_mean_q4;
      const std::int64_t y = look_ahead_blocks[i].mean_q4;
      if (x != LookAheadBlock::kNoMatch) own = own + BrightnessSums{1, x, y, x * x, y * y, x * y};
    }
    const BrightnessSums sums = scan(own, Add{}).total;
    if (simt::thread() == 0) *job.brightness = sums;
  }
};

}  // namespace

void sum_brightness(const Launch<LookAheadJob>& frames) {
  launch(SumBrightness{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
