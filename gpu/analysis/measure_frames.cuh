#pragma once

// Refines the block search's vectors at full size, prices the predictions, and tells the frame before how
// much of its error they take over.

#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/launch_jobs.cuh"
#include "gpu/lookahead/aligner.cuh"
#include "gpu/warp/block_scan.cuh"
#include "src/analysis/hadamard.hpp"

namespace vpipe::gpu {

/// Half of a warp takes a macroblock, and each of its lanes a 4x4 block.
struct MeasureMacroblocks {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 6;
  using Shared = Aligner[kWarpsPerBlock];

  static constexpr int blocks(const MeasureJob& job) {
    return divide_up(job.frames.size.macroblocks(), 2 * kWarpsPerBlock);
  }

  /// Warp-wide, as is the next.
  static VPIPE_DEVICE int cost(const Block& source, const Block& prediction) {
    return simt::group_sum<16>(hadamard_cost(
        [&](int x, int y) { return sample_of(source.rows[y], x) - sample_of(prediction.rows[y], x); }));
  }

  static VPIPE_DEVICE int least_intra(const Block& source, const Image& luma, const MbPosition& pos) {
    const BlockPlace place(lane() % 16);
    int sum = 0;
    Block left;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sum = add_samples(source.rows[i], sum);
      left.rows[i] = repeat(*luma.at(maximum(16 * pos.x - 1, 0), 16 * pos.y + place.y + i));
    }
    const Word mean = repeat((simt::group_sum<16>(sum) + 128) >> 8);
    const Word above = pos.y == 0 ? mean : word_at(luma.at(16 * pos.x + place.x, 16 * pos.y - 1));
    const int least =
        minimum(cost(source, {{mean, mean, mean, mean}}), cost(source, {{above, above, above, above}}));
    const int from_left = cost(source, left);
    return pos.x == 0 ? least : minimum(least, from_left);
  }

  VPIPE_DEVICE void run(const MeasureJob& job, int block, Shared& aligners) const {
    const int own_index = block * 2 * kWarpsPerBlock + simt::thread() / 16;
    const MbPosition pos =
        MbPosition::at(minimum(own_index, job.frames.size.macroblocks() - 1), job.frames.size);
    const Block source = BlockPlace(lane() % 16).load(job.source, pos);
    const std::uint32_t intra = least_intra(source, job.source.luma, pos);
    MacroblockAnalysis result{0, 0, intra, intra};
    if (job.previous.data != nullptr) {
      const Displacement found = job.found[pos.index].vector;
      const Alignment aligned =
          aligners[warp()].run(source, job.previous, pos, Displacement::of(2 * found.x, 2 * found.y));
      result.quarters_x = aligned.whole.x();
      result.quarters_y = aligned.whole.y();
      result.inter_cost = cost(source, aligned.prediction);
    }
    if (own_index != pos.index || lane() % 16 != 0) return;
    job.frames.macroblocks(job.slot)[pos.index] = result;
    job.frames.inflows(job.slot)[pos.index] = 0;
  }
};

/// The sums are integers, and so have no order. The first block totals the costs instead.
struct SpreadErrors {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const MeasureJob& job) {
    return 1 + divide_up(job.frames.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const MeasureJob& job, int block, Shared& scan) const {
    const int count = job.frames.size.macroblocks();
    if (block > 0) {
      const int index = (block - 1) * kThreads + simt::thread();
      if (index < count)
        job.frames.spread(job.slot, index, [](int* inflow, int share) { simt::atomic_add(inflow, share); });
      return;
    }
    CostTotals own;
    for (int i = simt::thread(); i < count; i += kThreads)
      own = own + CostTotals::of(job.frames.macroblocks(job.slot)[i]);
    const CostTotals totals{scan(own.inter, Add{}).total, scan(own.intra, Add{}).total};
    if (simt::thread() == 0) *job.totals = totals;
  }
};

}  // namespace vpipe::gpu
