// Cuts a picture's macroblocks into tiles, and clears what their coders will add to.

#include "gpu/common/block_scan.cuh"
#include "gpu/h264/bins.cuh"
#include "gpu/h264/encode.hpp"
#include "gpu/h264/pcm.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

// A tile is the macroblocks that start within one stride of the running sum of bins, so no cut waits for
// another. A macroblock that could reach past the tile's end starts a new one.
constexpr int kLargeMacroblock = 1024;
constexpr int kStride = kTileBins - kLargeMacroblock;
constexpr int kLeastWeight = kStride / kCoderThreads;
static_assert(kLeastWeight * kCoderThreads == kStride && kMaxMacroblockBins <= kTileBins);

struct CutTiles {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int clearers(const PictureJob& job) { return divide_up(job.size.macroblocks(), 512); }
  static constexpr int blocks(const PictureJob& job) { return job.cabac ? 1 + clearers(job) : 0; }

  static VPIPE_DEVICE int weight(const BinRange& range) { return maximum(range.count, kLeastWeight); }

  /// Calls `visit(index)` for the macroblocks from `first` to `end` that start a tile. `sum` is of the
  /// weights before them.
  template <class Visit>
  static VPIPE_DEVICE void for_each_start(const PictureJob& job, int first, int end, int sum, Visit visit) {
    const BinRange* __restrict__ ranges = job.bin_ranges;
    const h264::Slicing slicing = job.slicing;
    BinRange before = first < end ? ranges[maximum(first - 1, 0)] : BinRange{};
#pragma unroll 4
    for (int i = first; i < end; ++i) {
      const BinRange own = ranges[i];
      if (slicing.breaks_at(i) || before.pcm != 0 || own.count > kLargeMacroblock ||
          sum % kStride < weight(before))
        visit(i);
      sum += weight(own);
      before = own;
    }
  }

  static VPIPE_DEVICE void cut(const PictureJob& job, Shared& scan) {
    const int share = divide_up(job.size.macroblocks(), kThreads);
    const int first = share * simt::thread();
    const int end = minimum(first + share, job.size.macroblocks());
    int sum = 0;
#pragma unroll 8
    for (int i = first; i < end; ++i) sum += weight(job.bin_ranges[i]);
    sum = scan(sum, Add{}).before;
    int count = 0;
    for_each_start(job, first, end, sum, [&](int) { ++count; });
    const auto [before, total] = scan(count, Add{});
    int* out = job.tiles + before;
    if (count != 0) for_each_start(job, first, end, sum, [&](int index) { *out++ = index; });
    if (simt::thread() != 0) return;
    job.tiles[total] = job.size.macroblocks();
    job.totals->tiles = total;
  }

  static VPIPE_DEVICE void clear(const PictureJob& job, int block) {
    const auto zero = [&](void* memory, std::size_t bytes) {
      for (std::size_t i = block * kThreads + simt::thread(); i < bytes / 16; i += clearers(job) * kThreads)
        static_cast<Words4*>(memory)[i] = {};
    };
    // No `Bin` takes more than a byte, and a byte is two in the digits.
    const std::size_t most =
        static_cast<std::size_t>(job.totals->pooled_bins) + kSkipBins * job.size.macroblocks() +
        (kPcmBits / 8 + 4) * job.totals->pcm_macroblocks + kMaxSliceOverheadBytes * (job.slicing.count + 1);
    zero(job.digits, 2 * std::min(most, max_rbsp_bytes(job.size)));
    zero(job.handovers, handover_slots(job.size) * sizeof(Handover));
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& scan) const {
    block == 0 ? cut(job, scan) : clear(job, block - 1);
  }
};

}  // namespace

void cut_tiles(const Pictures& pictures) {
  launch(CutTiles{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
