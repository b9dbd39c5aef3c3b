// Codes the intra macroblocks as a wavefront. Warps take them by ticket, and wait only for earlier tickets,
// which running warps hold; so it cannot deadlock, however few fit on the GPU.

#include "h264/encode.hpp"
#include "h264/intra4x4_prediction.cuh"
#include "h264/residual.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// Chooses and codes a macroblock's Intra 4x4 blocks, two at a time with a lane for each mode. This struct is
/// its shared memory.
struct Intra4x4Coder {
  std::int16_t levels[16][kLumaBlocks];
  Edge edges[2];
  int modes[5][5];  ///< With the row above and the column to the left; -1 outside the picture.

  VPIPE_DEVICE int& mode_at(int column, int row) { return modes[row + 1][column + 1]; }

  VPIPE_DEVICE void load_neighbours(const PictureJob& job, const Site& site) {
    const Macroblock* own = &job.macroblocks[site.index];
    const int i = lane() % 4;
    if (lane() / 4 == 0) mode_at(i, -1) = site.y > 0 ? (own - job.size.mb_width)->intra4x4_modes[block_at(i, 3)] : -1;
    if (lane() / 4 == 1) mode_at(-1, i) = site.x > 0 ? (own - 1)->intra4x4_modes[block_at(3, i)] : -1;
  }

  VPIPE_DEVICE int mode_quarters(int column, int row, int mode) {  // 8.3.1.1
    const int least = minimum(mode_at(column - 1, row), mode_at(column, row - 1));
    return mode == (least < 0 ? kIntra4x4Dc : least) ? 4 : 16;
  }

  /// Leaves the reconstruction in `tile`. False, perhaps early, unless it costs less than `budget`.
  VPIPE_DEVICE bool run(const PictureJob& job, const Site& site, const Block& own_source, int budget, IntraTile& tile,
                        int& quarters, bool& overflow) {
    const Quantiser quantiser(job.qp, kIntraLambda);
    const int half = lane() / 16;
    const int mode = lane() % 16;
    const Block indices = kEdgeIndices.of_mode[minimum(mode, kIntra4x4Modes - 1)];
    load_neighbours(job, site);
    int spent = quantiser.price(kIntra4x4HeaderQuarters);
#pragma unroll 1
    for (int step = 0; step < 10 && spent < budget; ++step) {
      // Blocks with the same column + 2 row are independent. The first two steps and the last two have one.
      const bool both = step >= 2 && step < 8;
      const int row = step / 2 - (both ? half : step / 8);
      const int column = step - 2 * row;
      const Intra4x4Block block(site, block_at(column, row));
      edges[half].fill(tile, block, mode);
      simt::sync_warp();
      const Block prediction = edges[half].predict(indices);
      Coefficients w;
      Coefficients own_levels;
      forward_transform(shuffle(own_source, block.index), prediction, w);
      const Worth worth = quantiser.quantise(w, own_levels);
      const int cost = block.allows(mode) ? worth.uncoded - worth.benefit + quantiser.price(mode_quarters(column, row, mode)) : kMaxCost;
      const Cheapest first = cheapest(half == 0 ? cost : kMaxCost);
      const Cheapest second = both ? cheapest(half == 1 ? cost : kMaxCost) : Cheapest{0, -1};
      spent += first.cost + second.cost;
      if (lane() == first.lane || lane() == second.lane) {
        quantiser.scale(own_levels, w);
        tile.put_luma(block.index, worth.benefit > 0 ? inverse_transform(w, prediction, overflow) : prediction);
#pragma unroll
        for (int i = 0; i < 16; ++i) levels[i][block.index] = own_levels[i];
        mode_at(column, row) = mode;
        quarters += worth.quarters;
      }
      simt::sync_warp();
    }
    return spent < budget;
  }
};

struct Workspace {
  IntraTile tile;
  Intra4x4Coder coder;
};

VPIPE_DEVICE void wait_for_neighbours(const PictureJob& job, const Site& site) {
  const int x = site.x + (lane() < 3 ? lane() - 1 : -1);
  const int y = site.y - (lane() < 3 ? 1 : 0);
  const bool watches = lane() < 4 && x >= 0 && x < job.size.mb_width && y >= 0;
  const int* flag = job.wavefront.reconstructed() + (watches ? y * job.size.mb_width + x : 0);
  // An acquire empties the multiprocessor's cache, so spin without.
  while (any(watches && simt::load_relaxed(flag) == 0)) simt::pause();
  if (watches) simt::load_acquire(flag);
  simt::sync_warp();
}

VPIPE_DEVICE void code_macroblock(const PictureJob& job, const Site& site, Workspace& work) {
  const Block source = BlockPlace(lane()).load(job.source, site);
  const bool tries_4x4 = job.intra || job.searches[site.index].tries_4x4 != 0;
  const CostModel model(job.qp);
  Residual residual(job.qp, true, kIntraLambda);
  wait_for_neighbours(job, site);
  work.tile.load_border(job.unfiltered, site);

  const WholePrediction::Choice whole = WholePrediction(work.tile, site).choose(source, model);
  residual.quantise(source, whole.prediction);
  Block samples = residual.reconstruct(whole.prediction);
  Macroblock::Header header{};
  header.kind = MbKind::intra16x16;
  header.intra16x16_mode = simt::shuffle(whole.mode, 0);
  header.chroma_mode = simt::shuffle(whole.mode, kLumaBlocks);

  int mode = kIntra4x4Dc;
  int quarters = 0;
  bool overflow = false;
  // At the lowest QPs, only 16x16 can have a level that is too large to send.
  const int budget = any(lane() < kLumaBlocks && residual.unsendable()) ? kMaxCost : residual.luma_cost();
  if (tries_4x4 && work.coder.run(job, site, source, budget, work.tile, quarters, overflow)) {
    header.kind = MbKind::intra4x4;
    if (lane() < kLumaBlocks) {
      residual.replace_luma([&](int i) { return work.coder.levels[i][lane()]; });
      samples = work.tile.luma(lane());
      mode = work.coder.mode_at(block_column(lane()), block_row(lane()));
    }
    residual.account(quarters, overflow);
  }
  residual.store(job, site, header, Motion::all(MotionVector::intra()), mode, samples);
  simt::sync_warp();
  if (lane() == 0) simt::store_release(job.wavefront.reconstructed() + site.index, 1);
}

struct CodeIntra : WarpPerMacroblock {
  static constexpr int kMinBlocks = 4;
  using Shared = Workspace[kWarpsPerBlock];

  /// Enough warps for a P picture's scattered macroblocks, and few enough to leave room for other kernels.
  static constexpr int blocks(const PictureJob& job) { return divide_up(job.size.macroblocks(), 8 * kWarpsPerBlock); }

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& shared) const {
    const int count = *job.wavefront.count();
    if (count == 0) return;
    for (;;) {
      const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(job.wavefront.next_ticket(), 1) : 0, 0);
      if (ticket >= count) return;
      code_macroblock(job, Site::at(job.wavefront.order()[ticket], job.size), shared[warp()]);
    }
  }
};

}  // namespace

void code_intra(const Pictures& pictures) { launch(CodeIntra{}, &StageTimes::reconstruct_us, pictures); }

}  // namespace vpipe::gpu
