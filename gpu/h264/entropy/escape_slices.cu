// Turns a picture's slices into NAL units, and tells the host and rate control their size.

#include "gpu/cabac/escape.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct Escape : LeavesGpuIdle {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int blocks(const PictureJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& scan) const {
    const int bytes = escape(job.out, job.slicing.count, scan);
    if (simt::thread() != 0) return;
    SliceTotals& totals = *job.out.totals;
    totals.bytes = bytes;
    *job.out.host_totals = totals;
    if (job.sizes.bits == nullptr) return;
    const int zero_words = job.cabac ? cabac_zero_words(totals.bins, bytes, job.slicing) : 0;
    *job.sizes.bits = 8 * (bytes + 3 * zero_words);
  }
};

}  // namespace

void escape_slices(const Pictures& pictures) {
  launch(Escape{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
