// Inserts the emulation-prevention bytes (7.4.1) and sends the slices to the host. One block for the picture.

#include "gpu/common/block_scan.cuh"
#include "gpu/common/samples.cuh"
#include "gpu/h264/encode.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kChunk = sizeof(Words4);

constexpr int byte_of(Word word, int index) {
  return sample_of(word, 3 - index % 4);
}

VPIPE_DEVICE bool starts_slice(const PictureJob& job, int byte) {
  int slice = 0;
  for (int step = kMaxSlices / 2; step > 0; step /= 2)
    slice += slice + step < job.slicing.count && job.slice_starts[slice + step] <= byte ? step : 0;
  return job.slice_starts[slice] == byte;
}

/// Bit i is set if a 3 goes before byte `first` + i: if that is at most 3, after an even number of zeros.
VPIPE_DEVICE std::uint32_t escapes(const PictureJob& job, int first, const Words4& chunk, int count) {
  const std::uint32_t* rbsp = job.rbsp;
  int zeros = 0;
  for (int i = first - 1; i >= 0 && byte_of(rbsp[i / 4], i) == 0; --i) ++zeros;  // Runs of zeros are short.
  std::uint32_t mask = 0;
#pragma unroll
  for (int i = 0; i < kChunk; ++i) {
    const int byte = byte_of(chunk.word[i / 4], i);
    if (i < count && byte <= 3 && zeros >= 2 && zeros % 2 == 0) mask |= 1U << i;
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  for (std::uint32_t rest = mask; rest != 0;) {
    const int i = take_last(rest);
    if (starts_slice(job, first + i - 2)) mask ^= 1U << i;  // Those zeros are a start code's.
  }
  return mask;
}

struct Escape : LeavesGpuIdle {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int blocks(const PictureJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& scan) const {
    const int length = job.totals->bits / 8;
    int inserted = 0;
    for (int start = 0; start < length; start += kChunk * kThreads) {
      const int first = start + kChunk * simt::thread();
      const int count = length - first;
      const Words4 chunk = count > 0 ? reinterpret_cast<const Words4*>(job.rbsp)[first / kChunk] : Words4{};
      const std::uint32_t mask = count > 0 ? escapes(job, first, chunk, count) : 0;
      const auto [before, total] = scan(simt::population(mask), Add{});
      std::uint8_t* const escaped = job.escaped;
      int out = first + inserted + before;
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        if ((mask >> i & 1) != 0) escaped[out++] = 3;
        if (i < count) escaped[out++] = byte_of(chunk.word[i / 4], i);
      }
      inserted += total;
    }
    simt::sync_block();
    const int sent = length + inserted <= job.packet_room ? length + inserted : 0;
    // Single bytes would each be a transaction on the bus.
    for (int i = kChunk * simt::thread(); i < sent; i += kChunk * kThreads) {
      word_at<Words4>(job.packet + i) = word_at<Words4>(job.escaped + i);
    }
    if (simt::thread() != 0) return;
    job.totals->bytes = length + inserted;
    *job.host_totals = *job.totals;
  }
};

}  // namespace

void escape(const Pictures& pictures) {
  launch(Escape{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu
