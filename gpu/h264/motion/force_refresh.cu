// Enforces intra refresh: a macroblock that predicts from what it may not becomes intra. The motion passes
// seldom choose such a vector, but forced skips know nothing of the band.

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct ForceRefresh {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return divide_up(job.refresh.end * job.size.mb_width, kThreads);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    const int row = index / job.size.mb_width;
    if (row >= job.refresh.end) return;
    const Motion motion = job.final_field()[index].motion;
    bool allowed = true;
#pragma unroll
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      const MotionVector vector = motion.lists[0][quadrant];
      allowed = allowed && job.refresh.allows(row, quadrant, vector.y(), vector.reference());
    }
    if (!allowed) job.fields[0][index] = job.fields[1][index] = {Motion::intra(), 0, 0};
  }
};

}  // namespace

void force_refresh(const Pictures& pictures) {
  launch(ForceRefresh{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
