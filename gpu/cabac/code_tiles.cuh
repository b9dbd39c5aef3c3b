#pragma once

// Codes all of a picture's tiles at once, with a block of threads for each. The bits are exactly those of the
// standard's serial coder, which carries three things from bin to bin:
//
//   1. Each context's probability state. A tile finds these first, in states.cuh.
//   2. The range and the bit position. A tile works out what its bins do to every range that it could start
//      with, in interval.cuh. They nearly always end in one range, which it passes on at once.
//   3. `low`, which is only a sum. Each tile adds its terms to `Digits`, and a last kernel does the carries.
//
// Blocks take tiles by ticket and wait only for earlier ones, so they cannot deadlock.

#include "gpu/cabac/buffers.hpp"
#include "gpu/cabac/states.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {

struct CabacTile {
  int number;
  int first;  ///< Its first coding unit.
  int end;
  bool starts_slice;
  bool ends_slice;
  bool ends_in_pcm;

  template <class Job>
  VPIPE_DEVICE CabacTile(const Job& job, int tile)
      : number(tile),
        first(job.out.tiles[tile].first),
        end(job.out.tiles[tile + 1].first),
        starts_slice(job.slicing.breaks_at(first)),
        ends_slice(job.slicing.breaks_at(end)),
        ends_in_pcm(job.out.bin_ranges[end - 1].pcm != 0) {}
};

/// Brings a tile's bins together. This struct is its shared memory.
template <class Codec>
struct BinGatherer {
  using Job = typename Codec::Job;

  BlockScan<int, kCoderThreads> scan;  // It comes first, so that its wide loads reach into nothing else.
  int sources[kCoderThreads];          ///< Where each unit's bins are in the pool.
  int starts[kCoderThreads + 1];       ///< Where each unit's bins go in the tile.

  /// Block-wide. Returns the number of bins.
  VPIPE_DEVICE int run(const Job& job, const CabacTile& tile, Bin* bins) {
    const int units = tile.end - tile.first;
    const BinRange own =
        simt::thread() < units ? job.out.bin_ranges[tile.first + simt::thread()] : BinRange{};
    const auto [start, count] = scan(own.count, Add{});
    sources[simt::thread()] = own.first;
    starts[simt::thread()] = start;
    if (simt::thread() == 0) starts[kCoderThreads] = count;
    simt::sync_block();
    const int share = divide_up(count, kCoderThreads);
    copy(simt::global(job.out.bins), share * simt::thread(), minimum(share * (simt::thread() + 1), count),
         bins);
    // A lane looks at one unit, and the warps take turns, because a dense tile has few units.
    const int unit = kCoderThreads / 32 * lane() + warp();
    for (std::uint32_t missing = simt::ballot(sources[unit] < 0); missing != 0;) {
      const int other = simt::shuffle(unit, take_last(missing));
      Codec::binarise_again(job, tile.first + other, bins + starts[other]);
    }
    simt::sync_block();
    return count;
  }

 private:
  /// Copies those of the tile's bins from `first` up to `end` that are in the pool.
  VPIPE_DEVICE void copy(const Bin* pool, int first, int end, Bin* bins) const {
    constexpr int kInFlight = 8;
    int owner = 0;
#pragma unroll
    for (int step = kCoderThreads / 2; step > 0; step /= 2) owner += starts[owner + step] <= first ? step : 0;
#pragma unroll 1
    for (; first < end; first += kInFlight) {
      int own[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int at = minimum(first + i, end - 1);
        while (starts[owner + 1] <= at) ++owner;
        own[i] = sources[owner] >= 0 ? pool[sources[owner] + at - starts[owner]] : -1;
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i < end && own[i] >= 0) bins[first + i] = own[i];
      }
    }
  }
};

/// The interval after a terminate bin of 1, its flush (9.3.4.5) and the zeros that end the byte.
constexpr Interval restarted(const Interval& interval) {
  return {kInitialRange, byte_aligned(interval.position + kLowBits + 1)};
}

VPIPE_DEVICE void write_flush(const Interval& interval, Digits digits) {
  digits.add(interval.position, {static_cast<std::uint32_t>(interval.range - 2), kLowBits + 1});
  digits.set_stop_bit(interval.position + kLowBits);
}

/// Where a tile's parts start. A part that it lacks is empty, and starts where the next one does.
struct TileLayout {
  int header;
  Interval bins;
  Interval pcm;
  Interval end_of_slice;
  Interval next;

  static VPIPE_DEVICE TileLayout of(const CabacTile& tile, int header_bits, int pcm_bits,
                                    const IntervalCoder& coder, Interval at) {
    TileLayout layout;
    layout.header = at.position;
    if (tile.starts_slice) at.position = byte_aligned(at.position + header_bits);
    layout.bins = at;
    layout.pcm = at = coder.advance(at);
    if (tile.ends_in_pcm) at = {kInitialRange, restarted(at).position + pcm_bits};
    layout.end_of_slice = at;
    layout.next = tile.ends_slice ? restarted(at) : at;
    return layout;
  }
};

template <class Codec>
struct CodeTiles : LeavesGpuIdle {
  using Job = typename Codec::Job;
  using SliceStart = typename Codec::SliceStart;

  static constexpr int kThreads = kCoderThreads;
  static constexpr int kMinBlocks = 2;

  struct Shared {
    Bin bins[kTileBins];
    union {
      BinGatherer<Codec> gatherer;
      StateResolver states;
      IntervalCoder coder;
    };
    TileLayout layout;
    int ticket;
  };

  static constexpr int blocks(const Job& job) { return Codec::uses_cabac(job) ? coders(job) : 0; }

  /// Warp-wide. A tile that restarts the coder ends on a whole byte, so its length depends on its position.
  static VPIPE_DEVICE TileLayout lay_out(const Job& job, const CabacTile& tile, int header_bits,
                                         const IntervalCoder& coder) {
    const IntervalRelay relay(job.out.tiles, tile.number);
    const bool restarts = tile.ends_slice || tile.ends_in_pcm;
    const int converged = restarts ? kInitialRange : coder.converged_range();
    if (converged != 0) relay.pass_range(converged);
    const int range = tile.starts_slice ? kInitialRange : relay.await_range();
    const auto from = [&](int position) {
      return TileLayout::of(tile, header_bits, Codec::kPcmBits, coder, {range, position});
    };
    const Interval alone = from(0).next;
    if (converged == 0) relay.pass_range(alone.range);
    if (!restarts) relay.pass_length(alone.position);
    const TileLayout layout = from(relay.await_position());
    relay.pass_position(layout.next.position);
    return layout;
  }

  /// Block-wide. Writes all that is not arithmetic coding: a slice header, raw samples and flushes.
  static VPIPE_DEVICE void write_ends(const Job& job, const CabacTile& tile, const SliceStart& header,
                                      const TileLayout& layout) {
    const Digits digits{job.out.digits};
    if (tile.starts_slice) header.write(layout.header, [&](int at, Code code) { digits.add(at, code); });
    if (const int i = simt::thread(); tile.ends_in_pcm && 32 * i < Codec::kPcmBits) {
      digits.add(restarted(layout.pcm).position + 32 * i, {Codec::pcm_word(job, tile.end - 1, i), 32});
    }
    if (simt::thread() != kThreads - 1) return;
    if (const int ones = layout.bins.position - layout.header - header.bits(); tile.starts_slice)
      digits.add(layout.header + header.bits(), {(1U << ones) - 1, ones});  // cabac_alignment_one_bit
    if (tile.ends_in_pcm) write_flush(layout.pcm, digits);
    if (tile.ends_slice) write_flush(layout.end_of_slice, digits);
  }

  static VPIPE_DEVICE void code(const Job& job, const CabacTile& tile, Shared& shared) {
    const int count = shared.gatherer.run(job, tile, shared.bins);
    shared.states.run(shared.bins, count, tile.starts_slice ? Codec::initial_state(job) : -1,
                      StateRelay(job.out.handovers, ring_slots(job), tile.number));
    const SliceStart header(job, job.slicing.slice_of(tile.first));
    shared.coder.map(shared.bins, count);
    if (warp() == 0) {
      const TileLayout layout = lay_out(job, tile, header.bits(), shared.coder);
      if (lane() == 0) {
        shared.layout = layout;
        simt::atomic_add(&job.out.totals->bins, count + int{tile.ends_in_pcm} + int{tile.ends_slice});
        if (tile.end == Codec::units(job)) job.out.totals->bits = layout.next.position;
      }
    }
    simt::sync_block();
    if (!job.out.has_room(shared.layout.next.position)) return;
    shared.coder.add_terms(shared.bins, shared.layout.bins, {job.out.digits});
    write_ends(job, tile, header, shared.layout);
  }

  VPIPE_DEVICE void run(const Job& job, int block, Shared& shared) const {
    const int tiles = job.out.totals->tiles;
    if (block >= tiles) return;
    for (;;) {
      if (simt::thread() == 0) shared.ticket = simt::atomic_add(&job.out.totals->next_tile, 1);
      simt::sync_block();
      if (shared.ticket >= tiles) return;
      code(job, CabacTile(job, shared.ticket), shared);
      if (tiles <= coders(job)) return;  // Every tile has a block.
      simt::sync_block();
    }
  }
};

/// Turns the digits into bytes. A thread takes two digits, and looks ahead for the carry into them.
template <class Codec>
struct PropagateCarries {
  using Job = typename Codec::Job;

  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const Job& job) {
    return Codec::uses_cabac(job) ? divide_up(Codec::units(job), job.type == PictureType::i ? 128 : 512) : 0;
  }

  VPIPE_DEVICE void run(const Job& job, int block, Shared& /*shared*/) const {
    if (!job.out.has_room(job.out.totals->bits)) return;
    const int count = divide_up(job.out.totals->bits, 16);
    const auto digit = [&](int i) { return i < count ? Digits{job.out.digits}.gathered(i) : 0; };
    for (int i = 2 * (block * kThreads + simt::thread()); i < count; i += 2 * kThreads * blocks(job)) {
      int next = i + 2;
      while (digit(next) == 0xffff) ++next;
      job.out.rbsp[i / 2] = (digit(i) << 16) + digit(i + 1) + (digit(next) >> 16);
    }
  }
};

}  // namespace vpipe::gpu
