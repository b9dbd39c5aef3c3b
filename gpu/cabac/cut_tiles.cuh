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

/// Finds where the tiles end. This struct is a block's shared memory.
template <class Codec, int kThreads>
struct TileCutter {
  using Job = typename Codec::Job;
  static_assert(Codec::kMaxUnitBins <= kTileBins);

  static constexpr int kShare = 16;  ///< The units that a thread takes in one step.
  static constexpr int kStep = kShare * kThreads;
  static constexpr int kPcm = 1 << 15;

  BlockScan<int, kThreads> scan;
  /// A step's units and the one after them. Each is its count of bins, plus `kPcm` if it has raw samples.
  alignas(16) std::uint16_t units[kStep + 1];

  /// Block-wide.
  VPIPE_DEVICE void run(const Job& job) {
    TileRecord* const tiles = simt::global(job.out.tiles);
    int count = 0;
    int phase = 0;  // The running sum, modulo the stride.
    for (int start = 0; start < Codec::units(job); start += kStep) {
      load(job, start);
      simt::sync_block();
      const int first = start + kShare * simt::thread();
      const std::uint32_t inside = (1U << clamp(Codec::units(job) - first, 0, kShare)) - 1;
      std::uint32_t ends = (ends_by_size(phase) | slice_ends(job, first)) & inside;
      const auto [before, total] = scan(simt::population(ends), Add{});
      for (TileRecord* out = tiles + count + before + simt::population(ends); ends != 0;)
        *out-- = {first + take_last(ends) + 1, 0, 0};
      count += total;
    }
    if (simt::thread() != 0) return;
    tiles[0] = {};
    job.out.totals->tiles = count;
  }

 private:
  static constexpr int weight(int unit) { return maximum(unit % kPcm, kLeastUnitWeight); }

  VPIPE_DEVICE void load(const Job& job, int start) {
    const BinRange* ranges = simt::global(job.out.bin_ranges);
#pragma unroll
    for (int i = 0; i <= kShare; ++i) {
      const int index = minimum(i * kThreads + simt::thread(), kStep);
      const BinRange range = ranges[minimum(start + index, Codec::units(job) - 1)];
      if (i < kShare || simt::thread() == 0) units[index] = range.count + kPcm * range.pcm;
    }
  }

  /// Block-wide. Returns a bit for each of this thread's units that ends a tile, and moves `phase` on.
  VPIPE_DEVICE std::uint32_t ends_by_size(int& phase) {
    const std::uint16_t* own = units + kShare * simt::thread();
    int sum = 0;
#pragma unroll
    for (int i = 0; i < kShare; ++i) sum += weight(own[i]);
    const auto [before, total] = scan(sum, Add{});
    sum = phase + before;
    phase = (phase + total) % kTileStride;
    std::uint32_t ends = 0;
#pragma unroll
    for (int i = 0; i < kShare; ++i) {
      sum = static_cast<int>(static_cast<unsigned>(sum) % kTileStride) + weight(own[i]);
      if (sum >= kTileStride || own[i] >= kPcm || own[i + 1] % kPcm > kLargeUnit) ends |= 1U << i;
    }
    return ends;
  }

  /// A bit for each of the units from `first` on that ends a slice.
  static VPIPE_DEVICE std::uint32_t slice_ends(const Job& job, int first) {
    std::uint32_t ends = 0;
    for (int slice = job.slicing.slice_of(first); slice < job.slicing.count; ++slice) {
      const int last = job.slicing.first(slice + 1) - 1 - first;
      if (last < 0 || last >= kShare) break;
      ends |= 1U << last;
    }
    return ends;
  }
};

template <class Codec>
struct CutTiles {
  using Job = typename Codec::Job;

  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  using Shared = TileCutter<Codec, kThreads>;

  static constexpr int clearers(const Job& job) {
    return divide_up(Codec::units(job), job.type == PictureType::i ? 256 : 1024);
  }
  static constexpr int blocks(const Job& job) { return Codec::uses_cabac(job) ? 1 + clearers(job) : 0; }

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
    zero(job.out.handovers, ring_slots(job) * sizeof(Handover));
  }

  VPIPE_DEVICE void run(const Job& job, int block, Shared& cutter) const {
    block == 0 ? cutter.run(job) : clear(job, block - 1);
  }
};

}  // namespace vpipe::gpu
