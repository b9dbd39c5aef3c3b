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
    SliceTotals& totals = *job.out.totals;
    const bool fits = job.out.has_room(totals.bits);
    const int bytes = fits ? escape(job.out, job.slicing.count, scan) : 0;
    if (simt::thread() != 0) return;
    totals.bytes = bytes;
    *job.out.host_totals = totals;
    if (job.sizes.bits == nullptr) return;
    // Slices that did not fit count as the most that escaping could make of them.
    const int counted = fits ? bytes : totals.bits / 8 * 3 / 2;
    const int zero_words = job.cabac ? cabac_zero_words(totals.bins, counted, job.slicing) : 0;
    *job.sizes.bits = 8 * (counted + 3 * zero_words);
  }
};

}  // namespace

void escape_slices(const Pictures& pictures) {
  launch(Escape{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
