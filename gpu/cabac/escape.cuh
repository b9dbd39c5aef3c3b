#pragma once

// Inserts the emulation-prevention bytes (7.4.1) and sends the slices to the host.

#include "gpu/cabac/buffers.hpp"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"
#include "vpipe/settings.hpp"

namespace vpipe::gpu {

constexpr int kEscapeChunk = sizeof(Words4);

constexpr int byte_of(Word word, int index) {
  return sample_of(word, 3 - index % 4);
}

VPIPE_DEVICE bool is_slice_start(const SliceBuffers& buffers, int slices, int byte) {
  int slice = 0;
  for (int step = kMaxSlices / 2; step > 0; step /= 2)
    slice += slice + step < slices && buffers.slice_starts[slice + step] <= byte ? step : 0;
  return buffers.slice_starts[slice] == byte;
}

/// Bit i is set if a 3 goes before byte `first` + i, which is so if that byte is at most 3 and follows an
/// even number of zeros, two or more.
VPIPE_DEVICE std::uint32_t escapes(const SliceBuffers& buffers, int slices, int first, const Words4& chunk,
                                   int count) {
  const std::uint32_t* rbsp = buffers.rbsp;
  int zeros = 0;
  for (int i = first - 1; i >= 0 && byte_of(rbsp[i / 4], i) == 0; --i) ++zeros;  // Runs of zeros are short.
  std::uint32_t mask = 0;
#pragma unroll
  for (int i = 0; i < kEscapeChunk; ++i) {
    const int byte = byte_of(chunk.word[i / 4], i);
    if (i < count && byte <= 3 && zeros >= 2 && zeros % 2 == 0) mask |= 1U << i;
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  for (std::uint32_t rest = mask; rest != 0;) {
    const int i = take_last(rest);
    if (is_slice_start(buffers, slices, first + i - 2)) mask ^= 1U << i;  // Those zeros are a start code's.
  }
  return mask;
}

/// Block-wide. Fills `escaped`, and `packet` too if the slices fit there. Returns their length in bytes.
template <int kThreads>
VPIPE_DEVICE int escape(const SliceBuffers& buffers, int slices, BlockScan<int, kThreads>& scan) {
  const int length = buffers.totals->bits / 8;
  int inserted = 0;
  for (int start = 0; start < length; start += kEscapeChunk * kThreads) {
    const int first = start + kEscapeChunk * simt::thread();
    const int count = length - first;
    const Words4 chunk =
        count > 0 ? reinterpret_cast<const Words4*>(buffers.rbsp)[first / kEscapeChunk] : Words4{};
    const std::uint32_t mask = count > 0 ? escapes(buffers, slices, first, chunk, count) : 0;
    const auto [before, total] = scan(simt::population(mask), Add{});
    std::uint8_t* const escaped = buffers.escaped;
    int out = first + inserted + before;
#pragma unroll
    for (int i = 0; i < kEscapeChunk; ++i) {
      if ((mask >> i & 1) != 0) escaped[out++] = 3;
      if (i < count) escaped[out++] = byte_of(chunk.word[i / 4], i);
    }
    inserted += total;
  }
  simt::sync_block();
  const int sent = length + inserted <= buffers.packet_room ? length + inserted : 0;
  // Single bytes would each be a transaction on the bus.
  for (int i = kEscapeChunk * simt::thread(); i < sent; i += kEscapeChunk * kThreads) {
    word_at<Words4>(buffers.packet + i) = word_at<Words4>(buffers.escaped + i);
  }
  return length + inserted;
}

}  // namespace vpipe::gpu
