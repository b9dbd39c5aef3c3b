// Takes the motion from the macroblocks that the VBV leaves no bits for. `code_inter` and `code_intra` then
// give them no residual, so they are skipped in a P or B picture, and flat in a key picture.

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct ForceSkips {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return divide_up(job.size.macroblocks(), kThreads); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= job.size.macroblocks() || !is_forced_skip(job, index)) return;
    job.qps[index] = kMaxQp;
    if (index == 0) job.qps[job.size.macroblocks()] = kMaxQp;
    const Motion zero = job.type == PictureType::b ? Motion::all(Vectors<2>{}) : Motion::all(Vectors<1>{});
    job.fields[0][index] = job.fields[1][index] = {zero, 0, 0};
  }
};

}  // namespace

void force_skips(const Pictures& pictures) {
  launch(ForceSkips{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
