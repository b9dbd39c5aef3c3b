// Codes the inter macroblocks, all at once, and lists the others for the wavefront.

#include "common/block_scan.cuh"
#include "h264/cost_model.cuh"
#include "h264/encode.hpp"
#include "h264/launch.cuh"
#include "h264/motion_compensation.cuh"
#include "h264/residual.cuh"
#include "h264/transform8x8.cuh"
#include "h264/vector_prediction.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kInterThreads = WarpPerMacroblock::kThreads;

VPIPE_DEVICE bool is_inter(const FieldEntry& entry) {
  return entry.motion.at<2>(0).inter();
}

/// Calls `visit(index)` for the intra macroblocks whose x + 2y is `diagonal`. A warp reads whole rows at a
/// time.
template <class Visit>
VPIPE_DEVICE void for_each_intra(const PictureJob& job, int diagonal, Visit visit) {
  constexpr int kRows = 24;
  const int width = job.size.mb_width;
  const FieldEntry* field = job.final_field();
  for (int top = 0; top < job.size.mb_height; top += kRows) {
    const auto index = [&](int i) { return diagonal + (top + i) * (width - 2); };
    std::uint32_t found = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int x = diagonal - 2 * (top + i);
      const std::uint32_t inside = x >= 0 && x < width && top + i < job.size.mb_height ? 1 : 0;
      found |= (!job.intra() && is_inter(field[inside * index(i)]) ? 0 : inside) << i;
    }
    while (found != 0) visit(index(take_last(found)));
  }
}

/// By diagonals: a macroblock's four predecessors lie on earlier ones.
VPIPE_DEVICE void list_intra(const PictureJob& job, BlockScan<int, kInterThreads>& scan) {
  int listed = 0;
  for (int first = 0; first < job.size.mb_width + 2 * (job.size.mb_height - 1); first += kInterThreads) {
    int count = 0;
    for_each_intra(job, first + simt::thread(), [&](int) { ++count; });
    const auto [before, total] = scan(count, Add{});
    int* out = job.wavefront.order() + listed + before;
    if (count != 0) for_each_intra(job, first + simt::thread(), [&](int index) { *out++ = index; });
    listed += total;
  }
  if (simt::thread() != 0) return;
  *job.wavefront.count() = listed;
  *job.wavefront.next_ticket() = 0;
}

/// This lane's block. The chroma is predicted a row to a lane, and then gathered.
template <int kLists>
VPIPE_DEVICE Block predict(const PictureJob& job, const Site& site, const Neighbourhood<kLists>& around) {
  const InterPredictor<kLists> predictor(job);
  const BlockPlace luma(lane() % kLumaBlocks);
  const Block luma_block =
      predictor.luma(16 * site.x + luma.x, 16 * site.y + luma.y, around.own(lane_quadrant()));
  const BlockPlace chroma(kLumaBlocks + lane() / 4);
  const Word row = predictor.chroma(chroma.plane, 8 * site.x + chroma.x, 8 * site.y + chroma.y + lane() % 4,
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

  /// If it costs less than the luma of `residual`, it takes its place. Returns the levels' size in
  /// quarters then, and otherwise -1.
  VPIPE_DEVICE int compete(const Block& own_source, const Block& own_prediction,
                           const Quantiser8x8& quantiser, Residual& residual) {
    source.put(own_source);
    prediction.put(own_prediction);
    simt::sync_warp();
    const Worth worth = transform.quantise(source.lane_row(), prediction.lane_row(), quantiser,
                                           quantiser.price(kBlock8x8Quarters));
    const int benefit = simt::group_sum<32, 8>(worth.benefit);
    const int cost = simt::group_sum<32, 8>(worth.uncoded) - benefit;
    if (cost >= residual.luma_cost() || benefit == 0) return -1;
    residual.drop_luma(benefit);
    return simt::group_sum<32, 8>(worth.quarters);
  }

  VPIPE_DEVICE void reconstruct(const Quantiser8x8& quantiser, int quarters, Residual& residual,
                                Block& samples) {
    bool unsendable = false;
    prediction.lane_row() = transform.reconstruct(prediction.lane_row(), quantiser, unsendable);
    simt::sync_warp();
    if (lane() < kLumaBlocks) {
      residual.replace_luma([&](int i) { return transform.levels[lane() / 4][4 * i + lane() % 4]; });
      samples = prediction.block(lane());
    }
    residual.account(lane() == 0 ? quarters : 0, unsendable);
  }
};

template <int kLists>
struct Workspace {
  Neighbourhood<kLists> around;
  Luma8x8 luma8x8;
};

/// Whether any quadrant's error is enough to pay for a level.
VPIPE_DEVICE bool needs_levels(const Block& source, const Block& prediction, int qp) {
  const int step = step_in_sixteenths(qp);
  const int error = simt::group_sum<4>(squared_error_cost(source, prediction));
  return any(error > (step * step >> 8) * (lane() < kLumaBlocks ? kLeastLumaError : kLeastChromaError) >> 4 &&
             lane() < kBlocks);
}

/// False for an intra macroblock.
template <int kLists>
VPIPE_DEVICE bool code_macroblock(const PictureJob& job, const Site& site, Workspace<kLists>& work) {
  const Block source = BlockPlace(lane()).load(job.source, site);
  const int qp = job.qp_at(site.index);
  const int still = kLists == 2 ? job.still(site.index) : 0;
  work.around.load(job.final_field(), job.size, site);
  if (!work.around.own(0).inter()) return false;
  const Block prediction = predict(job, site, work.around);
  Residual residual(job, site.index, false, kInterLambda);
  Macroblock::Header header{};
  header.qp = qp;
  Block samples = prediction;
  if (!job.holds(site.index) && needs_levels(source, prediction, qp)) {
    residual.quantise(source, prediction);
    const Quantiser8x8 quantiser(qp, {kInterLambda, job.bit_price(site.index)});
    const int quarters_8x8 =
        job.transform_8x8 ? work.luma8x8.compete(source, prediction, quantiser, residual) : -1;
    const bool skippable = work.around.inferred_quadrants(still) == 15;
    if (residual.net_benefit(kResidualQuarters + (skippable ? kUnskippedQuarters : 0)) > 0) {
      samples = residual.reconstruct(prediction);
      header.transform_8x8 = quarters_8x8 >= 0;
      if (header.transform_8x8) work.luma8x8.reconstruct(quantiser, quarters_8x8, residual, samples);
    } else {
      residual.drop();
    }
  }
  residual.store(job, site, header, work.around.own(), kIntra4x4Dc, samples);
  return true;
}

template <int kLists>
struct CodeInter {
  static constexpr int kThreads = kInterThreads;
  static constexpr int kMinBlocks = 6;

  struct Shared {
    Workspace<kLists> work[kWarpsPerBlock];
    BlockScan<int, kThreads> scan;
  };

  static constexpr int blocks(const PictureJob& job) { return 1 + WarpPerMacroblock::blocks(job); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    if (block == 0) return list_intra(job, shared.scan);
    const int index = (block - 1) * kWarpsPerBlock + warp();
    if (index >= job.size.macroblocks()) return;
    const bool coded = !job.intra() && code_macroblock(job, Site::at(index, job), shared.work[warp()]);
    if (lane() != 0) return;
    job.wavefront.reconstructed()[index] = coded ? 1 : 0;
    if (job.intra()) job.fields[0][index] = {Motion::intra(), 0, 0};
  }
};

}  // namespace

void code_inter(const Pictures& pictures) {
  launch_for_lists<CodeInter>(&StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu
