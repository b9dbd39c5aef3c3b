#pragma once

// A warp tallies each row, and then one warp merges the rows. A lane holds one of the partial tallies that
// src/analysis/tally.hpp defines.

#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/plane_words.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

/// Warp-wide. The result is lane 0's.
VPIPE_DEVICE Tally merge_lanes(Tally tally) {
  for (int step = 1; step < kPartialTallies; step *= 2) tally.add(shuffle(tally, lane() ^ step));
  return tally;
}

struct TallyRows {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const TallyJob& job) {
    return divide_up(job.count * job.plane.height, kThreads / 32);
  }

  /// Warp-wide.
  static VPIPE_DEVICE Tally tally_bytes(const ReduceJob& job, int y) {
    int sum = 0;
    int squares = 0;
    int error = 0;
    int low = 255;
    int high = 0;
    for (int x = 4 * lane(); x < job.plane.width; x += 4 * 32) {
      const Word own = word_of(job.plane, x, y);
      const Word visible = 0xffffffff >> 8 * maximum(x + 4 - job.plane.width, 0);
      sum = add_samples(own & visible, sum);
      squares = simt::add_squared_error(own & visible, 0, squares);
      if (job.reference.data != nullptr)
        error = simt::add_squared_error(own & visible, word_of(job.reference, x, y) & visible, error);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        low = minimum(low, sample_of(own, i));
        high = maximum(high, sample_of(own, i));
      }
    }
    return Tally::of(simt::group_sum<32>(sum), simt::group_sum<32>(squares), simt::group_sum<32>(error),
                     -simt::group_max<32>(-low), simt::group_max<32>(high));
  }

  /// Does what `tally_floats` does for float32, but with many loads on their way at once.
  template <bool kHasReference>
  static VPIPE_DEVICE Tally tally_singles(const ReduceJob& job, int y) {
    constexpr int kAtOnce = kHasReference ? 8 : 16;
    const auto* row = reinterpret_cast<const float*>(row_of(job.plane, y));
    const auto* other = kHasReference ? reinterpret_cast<const float*>(row_of(job.reference, y)) : nullptr;
    Tally tally = Tally::none();
    int x = lane();
    for (; x + (kAtOnce - 1) * kPartialTallies < job.plane.width; x += kAtOnce * kPartialTallies) {
      float samples[kAtOnce];
      float references[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        samples[i] = row[x + i * kPartialTallies];
        references[i] = kHasReference ? other[x + i * kPartialTallies] : 0;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) tally.add(Tally::of(samples[i], references[i]));
    }
    for (; x < job.plane.width; x += kPartialTallies)
      tally.add(Tally::of(row[x], kHasReference ? other[x] : 0));
    return tally;
  }

  static VPIPE_DEVICE Tally tally_lane(const ReduceJob& job, int y) {
    if (job.plane.samples != SampleType::float32)
      return tally_floats(job, y, lane(), [](std::uint32_t bits) { return bit_cast<float>(bits); });
    return job.reference.data != nullptr ? tally_singles<true>(job, y) : tally_singles<false>(job, y);
  }

  VPIPE_DEVICE void run(const TallyJob& stack, int block, Shared& /*shared*/) const {
    const int row = block * (kThreads / 32) + warp();
    if (row >= stack.count * stack.plane.height) return;
    const ReduceJob job = layer_of(stack, row / stack.plane.height);
    const int y = row % stack.plane.height;
    const Tally tally =
        job.plane.samples == SampleType::integer ? tally_bytes(job, y) : merge_lanes(tally_lane(job, y));
    if (lane() == 0) stack.rows[row] = tally;
  }
};

struct TallyPlanes {
  static constexpr int kThreads = kPartialTallies;
  static constexpr int kMinBlocks = 1;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const TallyJob& job) { return job.count; }

  VPIPE_DEVICE void run(const TallyJob& job, int block, Shared& /*shared*/) const {
    Tally tally = Tally::none();
    for (int y = lane(); y < job.plane.height; y += kPartialTallies)
      tally.add(job.rows[block * job.plane.height + y]);
    tally = merge_lanes(tally);
    if (lane() == 0) job.sums.data[block] = sums_of(tally, job);
  }
};

}  // namespace vpipe::gpu
