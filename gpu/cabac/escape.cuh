#pragma once

// Inserts the emulation-prevention bytes (7.4.1) and sends the slices to the host. Several blocks share the
// slices. Such bytes are rare and quick to count, so each block counts all those before its part, and none
// waits for another.

#include "gpu/cabac/buffers.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"
#include "vpipe/settings.hpp"

namespace vpipe::gpu {

constexpr int kEscapeChunk = sizeof(Words4);

constexpr int byte_of(Word word, int index) {
  return sample_of(word, 3 - index % 4);
}

/// A picture's slices before they are escaped.
struct RawSlices {
  const std::uint32_t* rbsp;
  const int* starts;
  int count;
  int length;  ///< In bytes.

  /// Sixteen bytes from `first`, and the four before them.
  struct Chunk {
    int first;
    Word before;
    Words4 own;
  };

  /// `first` is a multiple of `kEscapeChunk`. A chunk that lies past the end has no zeros.
  VPIPE_DEVICE Chunk chunk(int first) const {
    if (first >= length) return {first, ~0U, {{~0U, ~0U, ~0U, ~0U}}};
    return {first, first > 0 ? rbsp[first / 4 - 1] : ~0U, *reinterpret_cast<const Words4*>(rbsp + first / 4)};
  }

  /// Bit i is set if a 3 goes before the chunk's byte i, which is so if that byte is at most 3 and follows an
  /// even number of zeros, two or more.
  VPIPE_DEVICE std::uint32_t escapes(const Chunk& chunk) const {
    if (!follows_two_zeros(chunk)) return 0;
    int zeros = 0;
    for (int i = chunk.first - 1; i >= 0 && byte(i) == 0; --i) ++zeros;  // Runs of zeros are short.
    std::uint32_t mask = 0;
#pragma unroll
    for (int i = 0; i < kEscapeChunk; ++i) {
      const int own = byte_of(chunk.own.word[i / 4], i);
      if (chunk.first + i < length && own <= 3 && zeros >= 2 && zeros % 2 == 0) mask |= 1U << i;
      zeros = own == 0 ? zeros + 1 : 0;
    }
    for (std::uint32_t rest = mask; rest != 0;) {
      const int i = take_last(rest);
      if (is_start(chunk.first + i - 2)) mask ^= 1U << i;  // Those zeros are a start code's.
    }
    return mask;
  }

 private:
  VPIPE_DEVICE int byte(int index) const {
    return byte_of(rbsp[index / 4], index);
  }

  /// Whether any of the chunk's bytes does.
  static VPIPE_DEVICE bool follows_two_zeros(const Chunk& chunk) {
    Word zeros = 0;
    Word before = chunk.before;
#pragma unroll
    for (const Word word : chunk.own.word) {
      const Word pairs = simt::funnel_right(word, before, 8) | simt::funnel_right(word, before, 16);
      zeros |= (pairs - 0x01010101) & ~pairs;
      before = word;
    }
    return (zeros & 0x80808080) != 0;
  }

  VPIPE_DEVICE bool is_start(int index) const {
    int slice = 0;
    for (int step = kMaxSlices / 2; step > 0; step /= 2)
      slice += slice + step < count && starts[slice + step] <= index ? step : 0;
    return starts[slice] == index;
  }
};

/// This struct is a block's shared memory.
template <int kThreads>
struct Escaper {
  static constexpr int kStep = kEscapeChunk * kThreads;

  BlockScan<int, kThreads> scan;
  /// A step's escaped bytes, which are aligned as they will be in the packet.
  alignas(16) std::uint8_t staged[kStep * 3 / 2 + 2 * kEscapeChunk];

  /// Block-wide. Puts the bytes from `first`, a multiple of `kStep`, up to `end` in `escaped`, and in
  /// `packet` too as far as it has room. Returns where they end there.
  VPIPE_DEVICE int run(const RawSlices& slices, int first, int end, const SliceBuffers& buffers) {
    int out = first + count_before(slices, first);
    for (int start = first; start < end; start += kStep) {
      const RawSlices::Chunk chunk = slices.chunk(start + kEscapeChunk * simt::thread());
      const std::uint32_t mask = slices.escapes(chunk);
      const auto [before, inserted] = scan(simt::population(mask), Add{});
      stage(chunk, mask, out % kEscapeChunk + kEscapeChunk * simt::thread() + before);
      simt::sync_block();
      const int next = out + minimum(end - start, kStep) + inserted;
      send(out, next, buffers.escaped);
      if (next <= buffers.packet_room) send(out, next, buffers.packet);
      out = next;
    }
    return out;
  }

 private:
  VPIPE_DEVICE int count_before(const RawSlices& slices, int end) {
    constexpr int kInFlight = 4;
    if (end == 0) return 0;
    const RawSlices earlier{slices.rbsp, slices.starts, slices.count, end};
    int count = 0;
    for (int first = kEscapeChunk * simt::thread(); first < end; first += kInFlight * kStep) {
      RawSlices::Chunk chunks[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) chunks[i] = earlier.chunk(first + i * kStep);
#pragma unroll
      for (const RawSlices::Chunk& chunk : chunks) count += simt::population(earlier.escapes(chunk));
    }
    return scan(count, Add{}).total;
  }

  VPIPE_DEVICE void stage(const RawSlices::Chunk& chunk, std::uint32_t mask, int at) {
#pragma unroll
    for (int i = 0; i < kEscapeChunk; ++i) {
      if ((mask >> i & 1) != 0) staged[at++] = 3;
      staged[at++] = byte_of(chunk.own.word[i / 4], i);
    }
  }

  /// Only the bytes at the two ends go singly, since each would be a transaction on the bus.
  VPIPE_DEVICE void send(int first, int end, std::uint8_t* to) const {
    const int base = first & -kEscapeChunk;
    const int whole_first = (first + kEscapeChunk - 1) & -kEscapeChunk;
    const int whole_end = maximum(end & -kEscapeChunk, whole_first);
    for (int i = whole_first + kEscapeChunk * simt::thread(); i < whole_end; i += kStep)
      word_at<Words4>(to + i) = word_at<Words4>(staged + i - base);
    const int i = lane() < kEscapeChunk ? base + lane() : whole_end + lane() - kEscapeChunk;
    if (warp() == 0 && i >= first && i < end && (i < whole_first || lane() >= kEscapeChunk))
      to[i] = staged[i - base];
  }
};

/// Also tells the host and rate control the size. The job has `CodedSizes sizes` and `zero_words(bins,
/// bytes)`.
template <class Job>
struct EscapeSlices : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = Escaper<kThreads>;

  /// A block takes a step or two of an ordinary picture.
  static constexpr int blocks(const Job& job) {
    return divide_up(job.size.macroblocks(), job.type == PictureType::i   ? 256
                                             : job.type == PictureType::p ? 1024
                                                                          : 4096);
  }

  /// `bytes` is 0 for slices that did not fit. They count as the most that escaping could make of them.
  static VPIPE_DEVICE void report(const Job& job, int bytes) {
    SliceTotals& totals = *job.out.totals;
    totals.bytes = bytes;
    *job.out.host_totals = totals;
    if (job.sizes.bits == nullptr) return;
    const int counted = bytes != 0 ? bytes : totals.bits / 8 * 3 / 2;
    const int zero_words = job.zero_words(totals.bins, counted);
    *job.sizes.bits = 8 * (counted + 3 * zero_words);
  }

  VPIPE_DEVICE void run(const Job& job, int block, Shared& escaper) const {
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

}  // namespace vpipe::gpu
