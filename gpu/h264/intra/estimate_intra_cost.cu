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

struct EstimateIntraCost : WarpPerMacroblock {
  static constexpr int kMinBlocks = 8;
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int blocks(const PictureJob& job) {
    return job.intra() ? 0 : WarpPerMacroblock::blocks(job);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + uniform_warp();
    if (index >= job.size.macroblocks()) return;
    int whole = kMaxCost;
    int split = kMaxCost;
    if (may_be_intra(job, index)) {
      const CostModel model(job.qp_at(index), job.bit_price(index));
      const MbPosition pos = MbPosition::at(index, job);
      Workspace& work = shared[warp()];
      const Block source = BlockPlace(lane()).load(job.source, pos);
      work.tile.load_border(job.source, pos);
      const int own = WholePrediction(work.tile, pos).choose(source, model).cost;
      const int residual = simt::shuffle(own, 0);
      const int chroma = job.effort.chroma ? simt::shuffle(own, kLumaBlocks) : 0;
      whole = corrected(residual) + model.price(kIntra16x16Bits);
      // 4x4 seldom halves what 16x16 leaves.
      if (corrected(residual / 2) + model.price(kIntra4x4Bits) < whole) {
        split = corrected(cost_as_4x4(pos, source, model, work)) + model.price(kIntra4x4Bits) + chroma;
      }
      whole += chroma;
    }
    if (lane() == 0) job.intra_estimates[index] = {minimum(whole, split), split < whole ? 1 : 0};
  }
};

}  // namespace

void estimate_intra_cost(const Pictures& pictures) {
  launch(EstimateIntraCost{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
