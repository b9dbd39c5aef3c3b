// Turns a picture's slices into NAL units, and tells the host and rate control their size.

#include "gpu/cabac/escape.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct Escape : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = Escaper<kThreads>;

  /// A block takes a step or two of an ordinary picture.
  static constexpr int blocks(const PictureJob& job) {
    return divide_up(job.size.macroblocks(), job.type == PictureType::i   ? 256
                                             : job.type == PictureType::p ? 1024
                                                                          : 4096);
  }

  /// `bytes` is 0 for slices that did not fit. They count as the most that escaping could make of them.
  static VPIPE_DEVICE void report(const PictureJob& job, int bytes) {
    SliceTotals& totals = *job.out.totals;
    totals.bytes = bytes;
    *job.out.host_totals = totals;
    if (job.sizes.bits == nullptr) return;
    const int counted = bytes != 0 ? bytes : totals.bits / 8 * 3 / 2;
    const int zero_words = job.cabac ? cabac_zero_words(totals.bins, counted, job.slicing) : 0;
    *job.sizes.bits = 8 * (counted + 3 * zero_words);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& escaper) const {
    const int bits = job.out.totals->bits;
    if (!job.out.has_room(bits)) {
      if (block == 0 && simt::thread() == 0) report(job, 0);
      return;
    }
    const RawSlices slices{simt::global(job.out.rbsp), job.out.slice_starts, job.slicing.count, bits / 8};
    const int share = Shared::kStep * divide_up(slices.length, Shared::kStep * blocks(job));
    const int first = block * share;
    if (first >= slices.length) return;
    const int end = minimum(first + share, slices.length);
    const int escaped_end = escaper.run(slices, first, end, job.out);
    if (end == slices.length && simt::thread() == 0) report(job, escaped_end);
  }
};

}  // namespace

void escape_slices(const Pictures& pictures) {
  launch(Escape{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
