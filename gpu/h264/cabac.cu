// Codes all of a picture's tiles at once, a block of threads to each. The bits are those of the standard's
// serial coder. Blocks take tiles by ticket and wait only for earlier ones, so it cannot deadlock.

#include "gpu/h264/binarise.cuh"
#include "gpu/h264/cabac_states.cuh"
#include "gpu/h264/encode.hpp"
#include "gpu/h264/pcm.cuh"
#include "gpu/h264/slice_header.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct Tile {
  int number;
  int first;  ///< Of its macroblocks.
  int end;
  bool starts_slice;
  bool ends_slice;
  bool ends_in_pcm;

  VPIPE_DEVICE Tile(const PictureJob& job, int tile)
      : number(tile),
        first(job.tiles[tile]),
        end(job.tiles[tile + 1]),
        starts_slice(job.slicing.breaks_at(first)),
        ends_slice(job.slicing.breaks_at(end)),
        ends_in_pcm(job.bin_ranges[end - 1].pcm != 0) {}
};

/// Brings a tile's bins together. This struct is its shared memory.
struct Gatherer {
  static constexpr int kWarps = kCoderThreads / 32;

  int sources[kCoderThreads];  ///< By macroblock: where its bins are in the pool,
  int starts[kCoderThreads];   ///< and where they go.
  BlockScan<int, kCoderThreads> scan;
  Binariser binarisers[kWarps];

  /// Block-wide. Returns how many there are.
  VPIPE_DEVICE int run(const PictureJob& job, const Tile& tile, Bin* bins) {
    const int macroblocks = tile.end - tile.first;
    const BinRange own =
        simt::thread() < macroblocks ? job.bin_ranges[tile.first + simt::thread()] : BinRange{};
    const auto [start, count] = scan(own.count, Add{});
    sources[simt::thread()] = own.first;
    starts[simt::thread()] = start;
    simt::sync_block();
    const Bin* __restrict__ pool = job.bins;
#pragma unroll 4
    for (int i = simt::thread(); i < count; i += kCoderThreads) {
      int owner = 0;
#pragma unroll
      for (int step = kCoderThreads / 2; step > 0; step /= 2) owner += starts[owner + step] <= i ? step : 0;
      if (sources[owner] >= 0) bins[i] = pool[sources[owner] + i - starts[owner]];
    }
    const bool pool_overflowed = job.totals->pooled_bins + kSkipBins * job.size.macroblocks() > job.bin_room;
    for (int i = warp(); pool_overflowed && i < macroblocks; i += kWarps) {
      if (sources[i] < 0)
        binarisers[warp()].run(MacroblockLayer(job, tile.first + i),
                               [&](int, int) { return bins + starts[i]; });
    }
    simt::sync_block();
    return count;
  }
};

/// After a terminate bin of 1, the flush (9.3.4.5) and zeros to the end of the byte.
constexpr Interval restarted(const Interval& interval) {
  return {kInitialRange, byte_aligned(interval.position + kLowBits + 1)};
}

VPIPE_DEVICE void write_flush(const Interval& interval, Digits digits) {
  digits.add(interval.position, {static_cast<std::uint32_t>(interval.range - 2), kLowBits + 1});
  digits.set_stop_bit(interval.position + kLowBits);
}

/// Where a tile's parts lie. One that it lacks is where the next is.
struct Layout {
  int header;
  Interval bins;
  Interval pcm;
  Interval end_of_slice;
  Interval next;

  static VPIPE_DEVICE Layout of(const Tile& tile, int header_bits, const IntervalCoder& coder, Interval at) {
    Layout layout;
    layout.header = at.position;
    if (tile.starts_slice) at.position = byte_aligned(at.position + header_bits);
    layout.bins = at;
    layout.pcm = at = coder.advance(at);
    if (tile.ends_in_pcm) at = {kInitialRange, restarted(at).position + kPcmBits};
    layout.end_of_slice = at;
    layout.next = tile.ends_slice ? restarted(at) : at;
    return layout;
  }
};

struct CodeTiles : LeavesGpuIdle {
  static constexpr int kThreads = kCoderThreads;
  static constexpr int kMinBlocks = 2;

  struct Shared {
    Bin bins[kTileBins];
    union {
      Gatherer gatherer;
      StateResolver states;
      IntervalCoder coder;
    };
    Layout layout;
    int ticket;
  };

  /// About as many as such a picture usually has tiles. A block that waits keeps other kernels out.
  static constexpr int blocks(const PictureJob& job) {
    return !job.cabac ? 0
                      : divide_up(most_coders(job.size), job.intra()                  ? 1
                                                         : job.type == PictureType::p ? 2
                                                                                      : 6);
  }

  /// Block-wide. All that is not arithmetic coding.
  static VPIPE_DEVICE void write_ends(const PictureJob& job, const Tile& tile, const SliceStart& header,
                                      const Layout& layout) {
    const Digits digits{job.digits};
    if (tile.starts_slice) header.write(layout.header, [&](int at, Code code) { digits.add(at, code); });
    if (const int i = simt::thread(); tile.ends_in_pcm && 32 * i < kPcmBits) {
      digits.add(restarted(layout.pcm).position + 32 * i,
                 {pcm_word(job.source, Site::at(tile.end - 1, job.size), i), 32});
    }
    if (simt::thread() != kThreads - 1) return;
    if (const int ones = layout.bins.position - layout.header - header.bits(); tile.starts_slice)
      digits.add(layout.header + header.bits(), {(1U << ones) - 1, ones});  // cabac_alignment_one_bit
    if (tile.ends_in_pcm) write_flush(layout.pcm, digits);
    if (tile.ends_slice) write_flush(layout.end_of_slice, digits);
    if (tile.end == job.size.macroblocks()) job.totals->bits = layout.next.position;
  }

  static VPIPE_DEVICE void code(const PictureJob& job, const Tile& tile, Shared& shared) {
    const Relay relay(job, tile.number);
    const SliceStart header(job, job.slicing.slice_of(tile.first));
    const int count = shared.gatherer.run(job, tile, shared.bins);
    shared.states.run(shared.bins, count, tile.starts_slice ? initial_state(job.intra(), job.slice_qp()) : -1,
                      relay, !tile.ends_slice);
    shared.coder.map(shared.bins, count);
    if (simt::thread() == 0) {
      const int header_bits = header.bits();
      const Layout layout =
          Layout::of(tile, header_bits, shared.coder,
                     tile.number == 0 ? Interval{kInitialRange, 0} : relay.await_interval());
      relay.pass_interval(layout.next);
      shared.layout = layout;
      simt::atomic_add(&job.totals->bins, count + int{tile.ends_in_pcm} + int{tile.ends_slice});
    }
    simt::sync_block();
    constexpr std::size_t kCarryReach = 16;
    if (shared.layout.next.position / 8 + kCarryReach > max_rbsp_bytes(job.size))
      return;  // The length stays 0.
    shared.coder.add_terms(shared.bins, shared.layout.bins, {job.digits});
    write_ends(job, tile, header, shared.layout);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int tiles = job.totals->tiles;
    if (block >= tiles) return;
    for (;;) {
      if (simt::thread() == 0) shared.ticket = simt::atomic_add(&job.totals->next_tile, 1);
      simt::sync_block();
      if (shared.ticket >= tiles) return;
      code(job, Tile(job, shared.ticket), shared);
      simt::sync_block();
    }
  }
};

/// From digits to bytes. A thread takes two digits.
struct Carry {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? divide_up(job.size.macroblocks(), job.intra() ? 128 : 512) : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int count = divide_up(job.totals->bits, 16);
    const auto digit = [&](int i) { return i < count ? Digits{job.digits}.gathered(i) : 0; };
    for (int i = 2 * (block * kThreads + simt::thread()); i < count; i += 2 * kThreads * blocks(job)) {
      int next = i + 2;
      while (digit(next) == 0xffff) ++next;
      job.rbsp[i / 2] = (digit(i) << 16) + digit(i + 1) + (digit(next) >> 16);
    }
  }
};

}  // namespace

void write_cabac(const Pictures& pictures) {
  launch(CodeTiles{}, &StageTimes::entropy_us, pictures);
  launch(Carry{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
