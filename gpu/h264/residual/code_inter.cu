// Codes the inter macroblocks, all at once.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_compensation.cuh"
#include "gpu/h264/motion/vector_prediction.cuh"
#include "gpu/h264/residual/residual.cuh"
#include "gpu/h264/residual/transform8x8.cuh"
#include "gpu/warp/rd_cost.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {
namespace {

/// Predicts this lane's block. The chroma is predicted a row to a lane, and then gathered.
template <int kLists>
VPIPE_DEVICE Block predict(const PictureJob& job, const MbPosition& pos,
                           const Neighbourhood<kLists>& around) {
  const InterPredictor<kLists> predictor(job);
  const BlockPlace luma(lane() % kLumaBlocks);
  const Block luma_block =
      predictor.luma(16 * pos.x + luma.x, 16 * pos.y + luma.y, around.own(lane_quadrant()));
  const BlockPlace chroma(kLumaBlocks + lane() / 4);
  const Word row = predictor.chroma(chroma.plane, 8 * pos.x + chroma.x, 8 * pos.y + chroma.y + lane() % 4,
                                    around.own(lane_quadrant()));
  Block block;
#pragma unroll
  for (int i = 0; i < 4; ++i) block.rows[i] = shuffle(row, 4 * (lane() % 8) + i);
  return select(lane() < kLumaBlocks, luma_block, block);
}

/// The luma residual with the 8x8 transform. This struct is its shared memory.
struct Luma8x8 {
  Transform8x8 transform;
  LumaTile source;
  LumaTile prediction;

  /// Replaces the luma of `residual` if this transform has a lower RD cost. Returns the size of the levels
  /// then, and otherwise -1.
  VPIPE_DEVICE BitsQ2 try_instead(const Block& own_source, const Block& own_prediction,
                                  const Quantiser8x8& quantiser, Residual& residual) {
    source.put(own_source);
    prediction.put(own_prediction);
    simt::sync_warp();
    const RdCost rd = transform.quantise(source.lane_row(), prediction.lane_row(), quantiser,
                                         quantiser.price(kBlock8x8Bits));
    const int benefit = simt::group_sum<32, 8>(rd.benefit);
    const int cost = simt::group_sum<32, 8>(rd.uncoded) - benefit;
    if (cost >= residual.luma_cost() || benefit == 0) return -1;
    residual.drop_luma(benefit);
    return simt::group_sum<32, 8>(rd.bits_q2);
  }

  VPIPE_DEVICE void reconstruct(const Quantiser8x8& quantiser, BitsQ2 bits_q2, Residual& residual,
                                Block& samples) {
    bool unsendable = false;
    prediction.lane_row() = transform.reconstruct(prediction.lane_row(), quantiser, unsendable);
    simt::sync_warp();
    if (lane() < kLumaBlocks) {
      residual.replace_luma([&](int i) { return transform.levels[lane() / 4][4 * i + lane() % 4]; });
      samples = prediction.block(lane());
    }
    residual.account(lane() == 0 ? bits_q2 : 0, unsendable);
  }
};

template <int kLists>
struct Workspace {
  Neighbourhood<kLists> around;
  Luma8x8 luma8x8;
};

/// Whether any quadrant's error is enough to pay for a level.
VPIPE_DEVICE bool needs_levels(const Block& source, const Block& prediction, int qp) {
  const int step_q4 = step_in_sixteenths(qp);
  const int error = simt::group_sum<4>(squared_error_cost(source, prediction));
  return any(
      error > (step_q4 * step_q4 >> 8) * (lane() < kLumaBlocks ? kLeastLumaError : kLeastChromaError) >> 4 &&
      lane() < kBlocks);
}

/// Returns false for an intra macroblock, which it leaves to `code_intra`.
template <int kLists>
VPIPE_DEVICE bool code_macroblock(const PictureJob& job, const MbPosition& pos, Workspace<kLists>& work) {
  const Block source = BlockPlace(lane()).load(job.source, pos);
  const int qp = job.qp_at(pos.index);
  const int col_zero = kLists == 2 ? job.col_zero(pos.index) : 0;
  work.around.load(job.final_field(), job.size, pos);
  if (!work.around.own(0).inter()) return false;
  const Block prediction = predict(job, pos, work.around);
  Residual residual(job, pos.index, false, kInterLambda);
  Macroblock::Header header{};
  header.qp = qp;
  Block samples = prediction;
  if (!job.is_forced_skip(pos.index) && needs_levels(source, prediction, qp)) {
    residual.quantise(source, prediction);
    const Quantiser8x8 quantiser(qp, {kInterLambda, job.bit_price(pos.index)});
    const BitsQ2 bits_8x8_q2 =
        job.transform_8x8 ? work.luma8x8.try_instead(source, prediction, quantiser, residual) : -1;
    work.around.predict_whole(col_zero);
    const bool skippable = work.around.moves_as_inferred(col_zero);
    if (residual.net_benefit(kResidualBits + (skippable ? kUnskippedBits : 0)) > 0) {
      samples = residual.reconstruct(prediction);
      header.transform_8x8 = bits_8x8_q2 >= 0;
      if (header.transform_8x8) work.luma8x8.reconstruct(quantiser, bits_8x8_q2, residual, samples);
    } else {
      residual.drop();
    }
  }
  residual.store(job, pos, header, work.around.own(), kIntra4x4Dc, samples);
  return true;
}

template <int kLists>
struct CodeInter : WarpPerMacroblock {
  static constexpr int kMinBlocks = 6;
  using Shared = Workspace<kLists>[kWarpsPerBlock];

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + uniform_warp();
    if (index >= job.size.macroblocks()) return;
    const bool coded = !job.intra() && code_macroblock(job, MbPosition::at(index, job), shared[warp()]);
    if (lane() != 0) return;
    job.wavefront.mark(index, coded);
    if (job.intra()) job.fields[0][index] = {Motion::intra(), 0, 0};
  }
};

}  // namespace

void code_inter(const Pictures& pictures) {
  launch_for_lists<CodeInter>(&StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
