// One coder for each slice: a block of threads, which takes the macroblocks' bins a tile at a time. The bits
// are those of the standard's serial coder.

#include "h264/binarise.cuh"
#include "h264/cabac_interval.cuh"
#include "h264/encode.hpp"
#include "h264/pcm.cuh"
#include "h264/slice_header.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// The bins of as many macroblocks as fit, up to the first that is I_PCM. This struct is its shared memory.
struct Tile {
  Bin bins[kTileBins];
  int sources[kCoderThreads];  ///< By macroblock: where its bins are in the pool,
  int starts[kCoderThreads];   ///< and where they go.
  int macroblocks;
  int count;
  bool ends_in_pcm;
  BlockScan<int, kCoderThreads> scan;

  /// Block-wide, from macroblock `first` on.
  template <int kBinarisers>
  VPIPE_DEVICE void gather(const PictureJob& job, int first, Binariser (&binarisers)[kBinarisers]) {
    choose_macroblocks(job, first);
    const Bin* pool = job.bins;
#pragma unroll 4
    for (int i = simt::thread(); i < count; i += kCoderThreads) {
      int owner = 0;
#pragma unroll
      for (int step = kCoderThreads / 2; step > 0; step /= 2) owner += starts[owner + step] <= i ? step : 0;
      if (sources[owner] >= 0) bins[i] = pool[sources[owner] + i - starts[owner]];
    }
    const bool pool_overflowed =
        job.totals->pooled_bins + 2 * job.size.macroblocks() > max_pooled_bins(job.size);
    for (int i = warp(); pool_overflowed && i < macroblocks; i += kBinarisers) {
      if (sources[i] < 0)
        binarisers[warp()].run(MacroblockLayer(job, first + i), [&](int, int) { return bins + starts[i]; });
    }
    simt::sync_block();
  }

 private:
  VPIPE_DEVICE void choose_macroblocks(const PictureJob& job, int first) {
    const int i = simt::thread();
    const int rest = job.size.macroblocks() - first;
    // What cannot fit weighs a whole tile: the macroblocks past the last, and all that follows I_PCM.
    const BinRange own = i < rest ? job.bin_ranges[first + i] : BinRange{0, kTileBins + 1, 0};
    const int next_count =
        i + 1 < minimum(rest, kCoderThreads) ? job.bin_ranges[first + i + 1].count : kTileBins;
    const int start = scan(own.count + own.pcm * kTileBins, Add{}).before;
    sources[i] = own.first;
    starts[i] = start;
    const int end = start + own.count;
    if (end <= kTileBins && (own.pcm != 0 || end + next_count > kTileBins)) {
      macroblocks = i + 1;
      count = end;
      ends_in_pcm = own.pcm != 0;
    }
    simt::sync_block();
  }
};

struct CodeSlice : LeavesGpuIdle {
  static constexpr int kThreads = kCoderThreads;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    Tile tile;
    IntervalCoder coder;
    union {
      Binariser binarisers[kThreads / 32];
      StateResolver states;
    };
  };

  static constexpr int blocks(const PictureJob& job) { return job.cabac ? 1 : 0; }

  /// The digits that are in use, which are cleared just ahead of the coder.
  struct Output {
    Digits digits;
    int capacity;
    int cleared = 0;

    /// Block-wide. Makes room for all that can follow `position` in one tile; false if there is none.
    VPIPE_DEVICE bool reach(int position) {
      const int needed = (position + kPcmBits) / 16 + 8;
      if (needed > capacity) return false;
      for (int i = cleared + simt::thread(); i < needed; i += kThreads) digits.words[i] = 0;
      cleared = maximum(cleared, needed);
      simt::sync_block();
      return true;
    }

    /// Block-wide. A terminate bin of 1, the flush (9.3.4.5) and zeros to the end of the byte.
    VPIPE_DEVICE void flush(Interval& interval) const {
      const int last = interval.position + kLowBits;
      simt::sync_block();
      if (simt::thread() == 0) {
        digits.add(interval.position, {static_cast<std::uint32_t>(interval.range - 2), kLowBits + 1});
        simt::atomic_or(&digits.words[last / 16], 0x8000U >> last % 16);  // No term reaches below this bit.
      }
      simt::sync_block();
      interval = {kInitialRange, byte_aligned(last + 1)};
    }
  };

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& shared) const {
    Tile& tile = shared.tile;
    Output output{{job.digits}, static_cast<int>(max_rbsp_bytes(job.size) / 2)};
    const int header_bits = slice_header_bits(job);
    Interval interval{kInitialRange, byte_aligned(header_bits)};
    int state = initial_state(job.intra(), job.slice_qp());
    std::uint32_t bins = 1;
    shared.coder.load_tables();
    output.reach(interval.position);
    write_slice_header(job, [&](int position, Code code) { output.digits.add(position, code); });
    if (const int ones = interval.position - header_bits; simt::thread() == 0)
      output.digits.add(header_bits, {(1U << ones) - 1, ones});  // cabac_alignment_one_bit
    for (int next = 0; next < job.size.macroblocks();) {
      tile.gather(job, next, shared.binarisers);
      next += tile.macroblocks;
      bins += tile.count;
      shared.states.run(tile.bins, tile.count, state);
      const IntervalCoder::Chunk chunk = shared.coder.measure(tile.bins, tile.count, interval);
      if (!output.reach(interval.position)) return;  // It leaves a length of 0.
      shared.coder.add_terms(tile.bins, chunk, output.digits);
      if (!tile.ends_in_pcm) continue;
      output.flush(interval);
      if (const int i = simt::thread(); 16 * i < kPcmBits) {
        const Word samples = pcm_word(job.source, Site::at(next - 1, job.size), i / 2);
        output.digits.add(interval.position + 16 * i, {i % 2 == 0 ? samples >> 16 : samples & 0xffff, 16});
      }
      interval.position += kPcmBits;
    }
    output.flush(interval);
    if (simt::thread() != 0) return;
    job.totals->bits = interval.position;
    job.totals->bins = bins + job.totals->merged_bins;
  }
};

/// From digits to the slice. A thread takes two.
struct Carry {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? divide_up(job.size.macroblocks(), 512) : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int count = divide_up(job.totals->bits, 16);
    // With what the next digit has collected, a digit carries at most 1 more.
    const auto digit = [&](int i) {
      return i < count ? (job.digits[i] & 0xffff) + (job.digits[i + 1] >> 16) : 0;
    };
    for (int i = 2 * (block * kThreads + simt::thread()); i < count; i += 2 * kThreads * blocks(job)) {
      int next = i + 2;
      while (digit(next) == 0xffff) ++next;
      job.rbsp[i / 2] = (digit(i) << 16) + digit(i + 1) + (digit(next) >> 16);
    }
  }
};

}  // namespace

void write_cabac(const Pictures& pictures) {
  launch(CodeSlice{}, &StageTimes::entropy_us, pictures);
  launch(Carry{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
