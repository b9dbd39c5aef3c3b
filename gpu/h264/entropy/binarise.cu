// Makes the CABAC bins of every macroblock at once. They go into the picture's pool in whatever order they
// finish.

#include "gpu/h264/entropy/binarise.cuh"

#include "gpu/h264/common/pcm.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// A macroblock has a warp. A skipped one has only a thread, in the last blocks.
struct Binarise : WarpPerMacroblock {
  static constexpr int kMinBlocks = 8;
  using Shared = Binariser[kWarpsPerBlock];

  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? WarpPerMacroblock::blocks(job) + divide_up(job.size.macroblocks(), kThreads) : 0;
  }

  static VPIPE_DEVICE void write_skip(const MacroblockLayer& mb) {
    const PictureJob& job = mb.job;
    Bin* const first = job.out.bins + kSkipBins * mb.pos.index;
    HeaderBins<BinWriter> bins{mb, {first}};
    bins.start();
    job.out.bin_ranges[mb.pos.index] = {kSkipBins * mb.pos.index,
                                        static_cast<std::int16_t>(bins.out.next - first), 0};
    if (job.sizes.macroblocks != nullptr) job.sizes.macroblocks[mb.pos.index] = 0;
  }

  /// Rate control gets the macroblock's size in bins, beyond those that a skip would have.
  static VPIPE_DEVICE void record(const PictureJob& job, int index, const BinRange& range) {
    job.out.bin_ranges[index] = range;
    if (job.sizes.macroblocks != nullptr)
      job.sizes.macroblocks[index] = maximum(range.count - kSkipBins, 0) + kPcmBits * range.pcm;
  }

  /// Returns -1 if there is no room.
  static VPIPE_DEVICE int take_from_pool(const PictureJob& job, int count, int merged) {
    if (merged != 0) simt::atomic_add(&job.out.totals->bins, merged);
    const int first =
        kSkipBins * job.size.macroblocks() + simt::atomic_add(&job.out.totals->pooled_bins, count);
    return first + count <= job.out.bin_room ? first : -1;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const bool skips = block >= WarpPerMacroblock::blocks(job);
    const int index = skips ? (block - WarpPerMacroblock::blocks(job)) * kThreads + simt::thread()
                            : block * kWarpsPerBlock + uniform_warp();
    if (index >= job.size.macroblocks() || job.syntax[index].header.skipped != skips) return;
    const MacroblockLayer mb(job, index);
    if (skips) return write_skip(mb);
    if (lane() == 0 && mb.header.kind == MbKind::pcm) simt::atomic_add(&job.out.totals->pcm_units, 1);
    shared[warp()].run(mb, [&](int count, int merged) {
      const int first = simt::shuffle(lane() == 0 ? take_from_pool(job, count, merged) : 0, 0);
      if (lane() == 0)
        record(job, index, {first, static_cast<std::int16_t>(count), mb.header.kind == MbKind::pcm});
      return first < 0 ? nullptr : simt::global(job.out.bins) + first;
    });
  }
};

}  // namespace

void binarise(const Pictures& pictures) {
  launch(Binarise{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
