// Estimates the RD cost of each macroblock of a P or B picture as intra. It predicts from source samples, so
// that no macroblock waits for another.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/intra/intra4x4_prediction.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct Workspace {
  IntraTile tile;
  Edge4x4 edges[kLumaBlocks];
};

/// Each half of the warp takes every other mode of every block.
VPIPE_DEVICE int cost_as_4x4(const MbPosition& pos, const Block& own, const CostModel& model,
                             Workspace& work) {
  const Intra4x4Block block(pos, lane() % 16);
  if (lane() < kLumaBlocks) work.tile.put_luma(lane(), own);
  simt::sync_warp();
  Edge4x4& edge = work.edges[block.index];
  for (int i = lane() / 16; i <= Edge4x4::kDc; i += 2) edge.fill(work.tile, block, i);
  simt::sync_warp();
  const Block source = work.tile.luma(block.index);
  int least = kMaxCost;
#pragma unroll 1
  for (int mode = lane() / 16; mode < kIntraModes; mode += 2) {
    if (block.allows(mode))
      least = minimum(least, model.coded_cost(source, edge.predict(kEdgeIndices4x4.of(mode, 0))));
  }
  return simt::group_sum<16>(minimum(least, simt::shuffle_xor(least, 16)));
}

VPIPE_DEVICE int corrected(int estimate) {
  return (estimate >> 8) * kIntraEstimateShare + (estimate & 0xff);
}

VPIPE_DEVICE bool may_be_intra(const PictureJob& job, int index) {
  if (job.refresh.end != 0 && job.refresh.is_near_band(job.size.row_of(index))) return true;
  if (job.look_ahead_blocks == nullptr)
    return job.costs[index].inter >= job.costs[index].intra * job.effort.intra_chance >> 8;
  return job.look_ahead_blocks[index].unpredicted >= job.effort.look_ahead_intra_chance;
}

VPIPE_DEVICE IntraEstimate estimate(const PictureJob& job, int index, Workspace& work) {
  const CostModel model(qp_at(job, index), bit_price(job, index));
  const MbPosition pos = MbPosition::at(index, job);
  const int block = job.effort.chroma ? lane() : lane() % kLumaBlocks;
  const Block source = BlockPlace(block).load(job.source, pos);
  work.tile.load_border(job.source, pos);
  const WholePrediction prediction(work.tile, pos, block);
  const int own =
      job.effort.chroma ? prediction.least_cost(source, model) : prediction.choose_luma(source, model).cost;
  const int residual = simt::shuffle(own, 0);
  const int chroma = job.effort.chroma ? simt::shuffle(own, kLumaBlocks) : 0;
  const int whole = corrected(residual) + model.price(kIntra16x16Bits);
  // 4x4 seldom halves what 16x16 leaves.
  if (corrected(residual / 2) + model.price(kIntra4x4Bits) >= whole) return {whole + chroma, 0};
  const int split = corrected(cost_as_4x4(pos, source, model, work)) + model.price(kIntra4x4Bits);
  return {minimum(whole, split) + chroma, split < whole ? 1 : 0};
}

/// A block looks at a run of macroblocks, and its warps share out those that have a chance.
struct EstimateIntraCost {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 8;
  static constexpr int kRun = 16;
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int blocks(const PictureJob& job) {
    return job.intra() ? 0 : divide_up(job.size.macroblocks(), kRun);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) {
    const int own = kRun * block + lane();
    const bool inside = lane() < kRun && own < job.size.macroblocks();
    const bool has_chance = inside && may_be_intra(job, own);
    if (inside && !has_chance && warp() == 0) job.intra_estimates[own] = {kMaxCost, 0};
    const int rank = simt::population(simt::ballot(has_chance) >> lane());
    for (Word rest = simt::ballot(has_chance && rank % kWarpsPerBlock == warp()); rest != 0;) {
      const int index = kRun * block + take_last(rest);
      const IntraEstimate result = estimate(job, index, shared[warp()]);
      if (lane() == 0) job.intra_estimates[index] = result;
      simt::sync_warp();
    }
  }
};

}  // namespace

void estimate_intra_cost(const Pictures& pictures) {
  launch(EstimateIntraCost{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
