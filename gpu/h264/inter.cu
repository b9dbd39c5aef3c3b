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

VPIPE_DEVICE bool is_intra(const PictureJob& job, int index) {
  return job.intra || !job.fields[0][index].motion.quadrants[0].inter();
}

/// Along the diagonals on which x + 2y is constant: a macroblock's four predecessors lie on earlier ones.
VPIPE_DEVICE void list_intra(const PictureJob& job, BlockScan<int, kInterThreads>& scan) {
  const int width = job.size.mb_width;
  const int height = job.size.mb_height;
  int listed = 0;
  for (int first = 0; first < width + 2 * (height - 1); first += kInterThreads) {
    const int diagonal = first + simt::thread();
    const auto for_each_intra = [&](auto visit) {
#pragma unroll 8
      for (int y = maximum(diagonal - width + 2, 0) / 2; y <= minimum(diagonal / 2, height - 1); ++y) {
        if (const int index = y * width + diagonal - 2 * y; is_intra(job, index)) visit(index);
      }
    };
    int count = 0;
    for_each_intra([&](int) { ++count; });
    const auto [before, total] = scan(count, Add{});
    int* out = job.wavefront.order() + listed + before;
    if (count != 0) for_each_intra([&](int index) { *out++ = index; });
    listed += total;
  }
  if (simt::thread() != 0) return;
  *job.wavefront.count() = listed;
  *job.wavefront.next_ticket() = 0;
}

/// This lane's block. The chroma is predicted a row to a lane, and then gathered.
VPIPE_DEVICE Block predict(const PictureJob& job, const Site& site, const Neighbourhood& around) {
  const BlockPlace chroma(kLumaBlocks + lane() / 4);
  const Word row = predict_chroma(job.reference.plane(chroma.plane), 8 * site.x + chroma.x, 8 * site.y + chroma.y + lane() % 4,
                                  around.at(chroma.x / 4, chroma.y / 4));
  Block block;
#pragma unroll
  for (int i = 0; i < 4; ++i) block.rows[i] = shuffle(row, 4 * (lane() % 8) + i);
  if (lane() >= kLumaBlocks) return block;
  const BlockPlace luma(lane());
  return predict_luma(job.interpolated, 16 * site.x + luma.x, 16 * site.y + luma.y, around.at(luma.x / 8, luma.y / 8));
}

VPIPE_DEVICE void code_macroblock(const PictureJob& job, const Site& site, Neighbourhood& around) {
  const Block source = BlockPlace(lane()).load(job.source, site);
  around.load(job.fields[0], job.size, site);
  const Motion motion = around.own();
  const Block prediction = predict(job, site, around);
  Residual residual(job.qp, false, kInterLambda);
  residual.quantise(source, prediction);
  const bool skippable = shape_of(motion) == Shape::p16x16 && motion.quadrants[0] == around.whole().skip();
  constexpr int kTypeAndVectorQuarters = 12;
  if (residual.net_benefit(kResidualQuarters + (skippable ? kTypeAndVectorQuarters + kUnskippedQuarters : 0)) <= 0) residual.drop();
  const Block samples = residual.reconstruct(prediction);
  residual.store(job, site, {}, motion, kIntra4x4Dc, samples);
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
    const bool intra = is_intra(job, index);
    if (lane() == 0) {
      job.wavefront.reconstructed()[index] = intra ? 0 : 1;
      if (job.intra) job.fields[0][index] = {Motion::all(MotionVector::intra()), 0};
    }
    if (!intra) code_macroblock(job, Site::at(index, job.size), shared.around[warp()]);
  }
};

}  // namespace

void code_inter(const Pictures& pictures) { launch(CodeInter{}, &StageTimes::reconstruct_us, pictures); }

}  // namespace vpipe::gpu
