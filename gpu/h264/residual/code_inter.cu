// Codes the residuals of the inter macroblocks that `predict_inter` has marked, all at once.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/vector_prediction.cuh"
#include "gpu/h264/residual/marks.hpp"
#include "gpu/h264/residual/residual.cuh"
#include "gpu/h264/transform/transform8x8.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {
namespace {

/// The luma residual with the 8x8 transform. This struct is its shared memory.
struct Luma8x8 {
  Transform8x8 transform;
  LumaTile source;
  LumaTile prediction;

  /// Replaces the luma of `residual` if this transform's RD cost is under `rival`. Returns the size of the
  /// levels then, and otherwise -1.
  VPIPE_DEVICE BitsQ2 try_instead(const Block& own_source, const Block& own_prediction,
                                  const Quantiser8x8& quantiser, const BinPrices* prices, int rival,
                                  Residual& residual) {
    source.put(own_source);
    prediction.put(own_prediction);
    simt::sync_warp();
    const RdCost rd =
        transform.quantise(source.lane_row(), prediction.lane_row(), quantiser,
                           quantiser.price(prices != nullptr ? kTrellisBlock8x8Bits : kBlock8x8Bits), prices);
    const int benefit = simt::group_sum<32, 8>(rd.benefit);
    const int cost = simt::group_sum<32, 8>(rd.uncoded) - benefit;
    if (cost >= rival || benefit == 0) return -1;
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

/// The squared differences between the neighbouring samples of this lane's block, and between its opposite
/// edges.
VPIPE_DEVICE int roughness(const Block& block) {
  int sum = 0;
#pragma unroll
  for (int y = 0; y < 4; ++y) {
    sum = simt::add_squared_error(block.rows[y], block.rows[(y + 1) % 4], sum);
    sum = simt::add_squared_error(block.rows[y], simt::permute(block.rows[y], 0, 0x0321), sum);
  }
  return sum;
}

/// Warp-wide. This is the psycho-visual term: a bit is cheaper where the prediction has lost texture. The
/// levels still aim at the source, so nothing is sharpened.
VPIPE_DEVICE ShareQ8 luma_lambda(const Fidelity& fidelity, const Block& source, const Block& prediction) {
  if (!fidelity.keeps_texture) return fidelity.inter_lambda;
  const auto total = [](const Block& block) {
    return (simt::group_sum<32>(lane() < kLumaBlocks ? roughness(block) : 0) + kRoughnessFloor) >> 4;
  };
  return (fidelity.inter_lambda * clamp(256 * total(prediction) / total(source), kLeastTextureShare, 256) +
          128) >>
         8;
}

/// `wanted` has the macroblock's `kWantsLuma` and `kWantsChroma`. With `prices`, a trellis quantises it.
template <int kLists>
VPIPE_DEVICE void code_macroblock(const PictureJob& job, const MbPosition& pos, int wanted,
                                  const BinPrices* prices, Workspace<kLists>& work) {
  const Block source = BlockPlace(lane()).load(job.source, pos);
  const Block prediction = BlockPlace(lane()).load(job.unfiltered, pos);
  const int qp = qp_at(job, pos.index);
  const int col_zero = kLists == 2 ? job.col_zero(pos.index) : 0;
  work.around.load(job.final_field(), job.size, pos);
  const bool tries_8x8 = job.transform_8x8 && (job.effort.every_transform || (wanted & kWantsLuma) != 0);
  const bool tries_4x4 = !tries_8x8 || job.effort.every_transform || (wanted & kWantsChroma) != 0;
  const ShareQ8 lambda = luma_lambda(job.fidelity, source, prediction);
  Residual residual(job, pos.index, false, lambda);
  if (tries_4x4) residual.quantise(source, prediction, prices);
  const Quantiser8x8 quantiser(qp, {lambda, bit_price(job, pos.index)});
  const BitsQ2 bits_8x8_q2 =
      tries_8x8 ? work.luma8x8.try_instead(source, prediction, quantiser, prices,
                                           tries_4x4 ? residual.luma_cost() : INT32_MAX, residual)
                : -1;
  const int benefit = residual.net_benefit(kResidualBits);
  if (benefit > 0) work.around.predict_whole(col_zero);
  if (benefit <= 0 || (work.around.moves_as_inferred(col_zero) &&
                       residual.net_benefit(kResidualBits + kUnskippedBits) <= 0)) {
    if (lane() == 0) job.macroblocks[pos.index].header.cbp = 0;
    return;
  }
  Macroblock::Header header{};
  header.qp = qp;
  header.transform_8x8 = bits_8x8_q2 >= 0;
  Block samples = tries_4x4 ? residual.reconstruct(prediction) : prediction;
  if (header.transform_8x8) work.luma8x8.reconstruct(quantiser, bits_8x8_q2, residual, samples);
  residual.store(job, pos, header, work.around.own(), kIntra4x4Dc, samples);
}

/// A block takes a run of macroblocks, and its warps share out those that are marked.
template <int kLists, bool kTrellis>
struct CodeInter {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = kTrellis ? 5 : 6;
  /// Few macroblocks of a B picture are marked, and most of a P picture's.
  static constexpr int kRun = kLists == 2 ? 16 : kTrellis ? 4 : 8;
  using Shared = Workspace<kLists>[kWarpsPerBlock];

  static constexpr int blocks(const PictureJob& job) {
    return job.intra() || job.effort.trellis != kTrellis ? 0 : divide_up(job.size.macroblocks(), kRun);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int own = block * kRun + lane();
    const int wanted = lane() < kRun && own < job.size.macroblocks() ? job.macroblocks[own].header.cbp : 0;
    const std::uint32_t marked = simt::ballot(wanted != 0);
    const int rank = simt::population(marked & ((1U << lane()) - 1));
    std::uint32_t rest = simt::ballot(wanted != 0 && rank % kWarpsPerBlock == warp());
    simt::sync_block();  // Every warp has read the marks before any is overwritten.
    const BinPrices* prices = kTrellis ? simt::global(job.reference(0, 0).bin_prices()) : nullptr;
#pragma unroll 1
    while (rest != 0) {
      const int i = take_last(rest);
      code_macroblock(job, MbPosition::at(block * kRun + i, job), simt::shuffle(wanted, i), prices,
                      shared[warp()]);
      simt::sync_warp();
    }
  }
};

template <int kLists>
using CodeGreedily = CodeInter<kLists, false>;

}  // namespace

void code_inter(const Pictures& pictures) {
  predict_inter(pictures);
  launch_for_lists<CodeGreedily>(&StageTimes::reconstruct_us, pictures);
  launch(CodeInter<1, true>{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
