#pragma once

// Cuts a picture's coding units into tiles, and clears what their coders will add to.

#include "gpu/cabac/bins.cuh"
#include "gpu/cabac/buffers.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {

// A tile is the units that start within one stride of the running sum of bins, so no cut waits for
// another. A unit that could reach past the tile's end starts a new one.
constexpr int kLargeUnit = 1024;
constexpr int kTileStride = kTileBins - kLargeUnit;
constexpr int kLeastUnitWeight = kTileStride / kCoderThreads;
static_assert(kLeastUnitWeight * kCoderThreads == kTileStride);

template <class Codec>
struct CutTiles {
  using Job = typename Codec::Job;
  static_assert(Codec::kMaxUnitBins <= kTileBins);

  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int clearers(const Job& job) { return divide_up(Codec::units(job), 512); }
  static constexpr int blocks(const Job& job) { return Codec::uses_cabac(job) ? 1 + clearers(job) : 0; }

  static VPIPE_DEVICE int weight(const BinRange& range) { return maximum(range.count, kLeastUnitWeight); }

  /// Calls `visit(index)` for the units from `first` to `end` that start a tile. `sum` is the weight of all
  /// the units before `first`.
  template <class Visit>
  static VPIPE_DEVICE void for_each_start(const Job& job, int first, int end, int sum, Visit visit) {
    const BinRange* __restrict__ ranges = job.out.bin_ranges;
    const auto slicing = job.slicing;
    BinRange before = first < end ? ranges[maximum(first - 1, 0)] : BinRange{};
#pragma unroll 4
    for (int i = first; i < end; ++i) {
      const BinRange own = ranges[i];
      if (slicing.breaks_at(i) || before.pcm != 0 || own.count > kLargeUnit ||
          sum % kTileStride < weight(before))
        visit(i);
      sum += weight(own);
      before = own;
    }
  }

  static VPIPE_DEVICE void cut(const Job& job, Shared& scan) {
    const int share = divide_up(Codec::units(job), kThreads);
    const int first = share * simt::thread();
    const int end = minimum(first + share, Codec::units(job));
    int sum = 0;
#pragma unroll 8
    for (int i = first; i < end; ++i) sum += weight(job.out.bin_ranges[i]);
    sum = scan(sum, Add{}).before;
    int count = 0;
    for_each_start(job, first, end, sum, [&](int) { ++count; });
    const auto [before, total] = scan(count, Add{});
    int* out = job.out.tiles + before;
    if (count != 0) for_each_start(job, first, end, sum, [&](int index) { *out++ = index; });
    if (simt::thread() != 0) return;
    job.out.tiles[total] = Codec::units(job);
    job.out.totals->tiles = total;
  }

  static VPIPE_DEVICE void clear(const Job& job, int block) {
    const auto zero = [&](void* memory, std::size_t bytes) {
      for (std::size_t i = block * kThreads + simt::thread(); i < bytes / 16; i += clearers(job) * kThreads)
        static_cast<Words4*>(memory)[i] = {};
    };
    // No `Bin` takes more than a byte, and a byte is two in the digits.
    const std::size_t most = static_cast<std::size_t>(job.out.totals->pooled_bins) +
                             Codec::kReservedBins * Codec::units(job) +
                             (Codec::kPcmBits / 8 + 4) * job.out.totals->pcm_units +
                             Codec::kMaxSliceOverheadBytes * (job.slicing.count + 1);
    zero(job.out.digits, 2 * std::min<std::size_t>(most, job.out.rbsp_room));
    zero(job.out.handovers, handover_slots(job.size) * sizeof(Handover));
  }

  VPIPE_DEVICE void run(const Job& job, int block, Shared& scan) const {
    block == 0 ? cut(job, scan) : clear(job, block - 1);
  }
};

}  // namespace vpipe::gpu
