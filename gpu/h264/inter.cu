// Codes the inter macroblocks, all at once, and lists the others for the wavefront.

#include "common/block_scan.cuh"
#include "h264/encode.hpp"
#include "h264/motion_compensation.cuh"
#include "h264/residual.cuh"
#include "h264/vector_prediction.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kInterThreads = WarpPerMacroblock::kThreads;

/// Calls `visit(index)` for the intra macroblocks whose x + 2y is `diagonal`. A warp reads whole rows at a
/// time.
template <class Visit>
VPIPE_DEVICE void for_each_intra(const PictureJob& job, int diagonal, Visit visit) {
  constexpr int kRows = 24;
  const int width = job.size.mb_width;
  for (int top = 0; top < job.size.mb_height; top += kRows) {
    const auto index = [&](int i) { return diagonal + (top + i) * (width - 2); };
    std::uint32_t found = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int x = diagonal - 2 * (top + i);
      const std::uint32_t inside = x >= 0 && x < width && top + i < job.size.mb_height ? 1 : 0;
      found |= (!job.intra && job.fields[0][inside * index(i)].motion.quadrants[0].inter() ? 0 : inside) << i;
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
VPIPE_DEVICE Block predict(const PictureJob& job, const Site& site, const Neighbourhood& around) {
  const BlockPlace luma(lane() % kLumaBlocks);
  const Block luma_block = predict_luma(job.interpolated, 16 * site.x + luma.x, 16 * site.y + luma.y,
                                        around.at(luma.x / 8, luma.y / 8));
  const BlockPlace chroma(kLumaBlocks + lane() / 4);
  const Word row = predict_chroma(job.reference.plane(chroma.plane), 8 * site.x + chroma.x,
                                  8 * site.y + chroma.y + lane() % 4, around.at(chroma.x / 4, chroma.y / 4));
  Block block;
#pragma unroll
  for (int i = 0; i < 4; ++i) block.rows[i] = shuffle(row, 4 * (lane() % 8) + i);
  return select(lane() < kLumaBlocks, luma_block, block);
}

/// False for an intra macroblock.
VPIPE_DEVICE bool code_macroblock(const PictureJob& job, const Site& site, Neighbourhood& around) {
  const Block source = BlockPlace(lane()).load(job.source, site);
  around.load(job.fields[0], job.size, site);
  const Motion motion = around.own();
  if (!motion.quadrants[0].inter()) return false;
  const Block prediction = predict(job, site, around);
  Residual residual(job.qp, false, kInterLambda);
  residual.quantise(source, prediction);
  const bool skippable = around.moves_as_a_skip();
  constexpr int kTypeAndVectorQuarters = 12;
  if (residual.net_benefit(kResidualQuarters +
                           (skippable ? kTypeAndVectorQuarters + kUnskippedQuarters : 0)) <= 0)
    residual.drop();
  const Block samples = residual.reconstruct(prediction);
  residual.store(job, site, {}, motion, kIntra4x4Dc, samples);
  return true;
}

struct CodeInter {
  static constexpr int kThreads = kInterThreads;
  static constexpr int kMinBlocks = 8;

  struct Shared {
    Neighbourhood around[kWarpsPerBlock];
    BlockScan<int, kThreads> scan;
  };

  static constexpr int blocks(const PictureJob& job) { return 1 + WarpPerMacroblock::blocks(job); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    if (block == 0) return list_intra(job, shared.scan);
    const int index = (block - 1) * kWarpsPerBlock + warp();
    if (index >= job.size.macroblocks()) return;
    const bool coded = !job.intra && code_macroblock(job, Site::at(index, job.size), shared.around[warp()]);
    if (lane() != 0) return;
    job.wavefront.reconstructed()[index] = coded ? 1 : 0;
    if (job.intra) job.fields[0][index] = {Motion::all(MotionVector::intra()), 0};
  }
};

}  // namespace

void code_inter(const Pictures& pictures) {
  launch(CodeInter{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu
