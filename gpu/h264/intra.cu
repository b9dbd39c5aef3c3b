// Codes the intra macroblocks as a wavefront. Warps take them by ticket, and wait only for earlier tickets,
// which running warps hold; so it cannot deadlock, however few fit on the GPU.

#include "h264/encode.hpp"
#include "h264/intra4x4.cuh"
#include "h264/intra8x8.cuh"
#include "h264/residual.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct Workspace {
  IntraTile tile;
  IntraModes modes;
  Intra8x8Coder coder8x8;
  Intra4x4Coder coder4x4;
};

VPIPE_DEVICE void wait_for_neighbours(const PictureJob& job, const Site& site) {
  const int x = site.x + (lane() < 3 ? lane() - 1 : -1);
  const int y = site.y - (lane() < 3 ? 1 : 0);
  const bool watches = lane() < 4 && x >= 0 && x < job.size.mb_width && (lane() == 3 || site.has_top);
  const int* flag = job.wavefront.reconstructed() + (watches ? y * job.size.mb_width + x : 0);
  // An acquire empties the multiprocessor's cache, so spin without.
  while (any(watches && simt::load_relaxed(flag) == 0)) simt::pause();
  if (watches) simt::load_acquire(flag);
  simt::sync_warp();
}

/// A macroblock's best coding so far, in this lane.
struct Best {
  Macroblock::Header header;
  Block samples;
  int mode;
  int luma_cost;

  /// Takes the luma that a coder left in `work`, whose levels are `level(i)`.
  template <class Pass, class Level>
  VPIPE_DEVICE void take_blocks(Workspace& work, const Pass& pass, Level level, Residual& residual) {
    header.kind = MbKind::intra_blocks;
    if (lane() < kLumaBlocks) {
      residual.replace_luma(level);
      samples = work.tile.luma(lane());
      mode = work.modes.at(block_column(lane()), block_row(lane()));
    }
    const int quarters = simt::group_sum<32>(pass.quarters);
    const bool overflow = any(pass.overflow);
    if (lane() == 0) residual.account(quarters, overflow);
  }
};

VPIPE_DEVICE void code_macroblock(const PictureJob& job, const Site& site, Workspace& work) {
  const Block source = BlockPlace(lane()).load(job.source, site);
  const bool tries_4x4 = job.intra() || job.intra_estimates[site.index].tries_4x4 != 0;
  const bool tries_8x8 = job.transform_8x8 && (tries_4x4 || job.effort.every_intra_size);
  const int qp = job.qp_at(site.index);
  const CostModel model(qp, job.bit_price());
  const Rounding rounding(kIntraLambda, job.bit_price());
  Residual residual(job, qp, true, kIntraLambda);
  Intra8x8Coder::Pass pass8x8(model, work.modes, {qp, rounding});
  Intra4x4Coder::Pass pass4x4{model,
                              work.modes,
                              {qp, rounding},
                              kEdgeIndices4x4.of(minimum(lane() % 16, kIntraModes - 1), 0),
                              job.intra()};
  work.coder8x8.source.put(source);
  wait_for_neighbours(job, site);
  const int neighbour_mode = IntraModes::neighbour(job, site);
  work.tile.load_border(job.unfiltered, site);
  work.modes.set_neighbour(neighbour_mode);
  simt::sync_warp();

  const WholePrediction::Choice whole = WholePrediction(work.tile, site).choose(source, model);
  residual.quantise(source, whole.prediction);
  Best best{{}, residual.reconstruct(whole.prediction), kIntra4x4Dc, residual.luma_cost()};
  best.header.kind = MbKind::intra16x16;
  best.header.qp = qp;
  best.header.modes = simt::shuffle(whole.mode, 0) | simt::shuffle(whole.mode, kLumaBlocks) << 2;
  // At the lowest QPs, 4x4 alone has no level that is too large to send.
  if (any(lane() < kLumaBlocks && residual.unsendable())) best.luma_cost = kMaxCost;

  if (tries_8x8 && work.coder8x8.run(site, best.luma_cost, work.tile, pass8x8)) {
    best.take_blocks(
        work, pass8x8, [&](int i) { return work.coder8x8.levels[lane() / 4][4 * i + lane() % 4]; }, residual);
    best.header.transform_8x8 = true;
  }
  if (tries_4x4 && work.coder4x4.run(site, source, best.luma_cost, work.tile, pass4x4)) {
    best.take_blocks(
        work, pass4x4, [&](int i) { return work.coder4x4.levels[lane()][i]; }, residual);
    best.header.transform_8x8 = false;
  }
  residual.store(job, site, best.header, Motion::intra(), best.mode, best.samples);
  simt::sync_warp();
  if (lane() == 0) simt::store_release(job.wavefront.reconstructed() + site.index, 1);
}

struct CodeIntra : WarpPerMacroblock, LeavesGpuIdle {
  static constexpr int kMinBlocks = 2;

  struct Shared {
    alignas(PictureJob) Word job[sizeof(PictureJob) / 4];  ///< A copy, which an acquire does not evict.
    Workspace work[kWarpsPerBlock];
  };

  /// Enough warps for a P picture's scattered macroblocks, and few enough to leave room for other kernels.
  static constexpr int blocks(const PictureJob& job) {
    return divide_up(job.size.macroblocks(), 16 * kWarpsPerBlock);
  }

  VPIPE_DEVICE void run(const PictureJob& original, int /*block*/, Shared& shared) const {
    static_assert(sizeof(shared.job) <= 4 * kThreads);
    const int count = *original.wavefront.count();
    if (4U * simt::thread() < sizeof(shared.job))
      shared.job[simt::thread()] = reinterpret_cast<const Word*>(&original)[simt::thread()];
    simt::sync_block();
    const auto& job = reinterpret_cast<const PictureJob&>(shared.job);
    for (;;) {
      const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(job.wavefront.next_ticket(), 1) : 0, 0);
      if (ticket >= count) return;
      code_macroblock(job, Site::at(job.wavefront.order()[ticket], job), shared.work[warp()]);
    }
  }
};

}  // namespace

void code_intra(const Pictures& pictures) {
  launch(CodeIntra{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu
