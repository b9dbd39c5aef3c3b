// 7.4.5: a macroblock that sends no mb_qp_delta has the QP of the one before, and deblocking uses that.

#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct InheritQp {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int blocks(const PictureJob& job) {
    return job.qps == nullptr ? 0 : divide_up(job.size.macroblocks(), kThreads);
  }

  /// Returns `index` + 1 if that macroblock sends its QP, and otherwise 0. It does not read what other blocks
  /// write.
  static VPIPE_DEVICE int sender(const PictureJob& job, int index) {
    return index < job.size.macroblocks() && job.macroblocks[index].header.sends_qp() ? index + 1 : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& scan) const {
    const int index = block * kThreads + simt::thread();
    const int own = sender(job, index);
    int earlier = 0;
    for (int back = 1; back <= block && earlier == 0; ++back)
      earlier = scan(sender(job, index - back * kThreads), Maximum{}).total;
    const int last = maximum(earlier, scan(own, Maximum{}).before);
    if (own != 0 || index >= job.size.macroblocks()) return;
    const bool in_slice = last > job.slicing.first(job.slicing.slice_of(index));
    job.macroblocks[index].header.qp = in_slice ? job.qps[last - 1] : job.slice_qp();
  }
};

}  // namespace

void inherit_qp(const Pictures& pictures) {
  launch(InheritQp{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::h264
