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
  alignas(16) int levels[kLumaBlocks][20];  // The last four stagger the banks.
  Edge edges[2];
  int modes[5][5];  ///< With the row above and the column to the left; -1 outside the picture.

  VPIPE_DEVICE int& mode_at(int column, int row) { return modes[row + 1][column + 1]; }

  /// Four lanes' value is for the row above, and four's for the column to the left.
  static VPIPE_DEVICE int neighbour_mode(const PictureJob& job, const Site& site) {
    const bool above = lane() / 4 == 0;
    if ((above ? site.y : site.x) == 0) return -1;
    const Macroblock& neighbour = job.macroblocks[site.index - (above ? job.size.mb_width : 1)];
    return neighbour.intra4x4_modes[above ? block_at(lane() % 4, 3) : block_at(3, lane() % 4)];
  }

  VPIPE_DEVICE void set_neighbour_mode(int mode) {
    if (lane() < 8) (lane() < 4 ? mode_at(lane(), -1) : mode_at(-1, lane() - 4)) = mode;
  }

  VPIPE_DEVICE int mode_quarters(int column, int row, int mode) {
    return mode == predicted_intra4x4_mode(mode_at(column - 1, row), mode_at(column, row - 1)) ? 4 : 16;
  }

  /// The cheapest lane of each half-warp that has a block.
  struct Winners {
    VPIPE_DEVICE Winners(int own_cost, bool both) {
      const Cheapest first = cheapest(lane() < 16 ? own_cost : kMaxCost);
      const Cheapest second = cheapest(lane() < 16 ? kMaxCost : own_cost);
      won = lane() == first.lane || (both && lane() == second.lane);
      cost = first.cost + (both ? second.cost : 0);
    }

    bool won;
    int cost;
  };

  /// What stays the same over a macroblock's steps, and what each lane adds up over them.
  struct Pass {
    const CostModel& model;
    Quantiser quantiser;
    Block indices;
    bool quantises_all;  ///< Every mode, rather than the likeliest: better, but it takes longer.
    int quarters = 0;
    bool overflow = false;
  };

  /// Codes the blocks whose column + 2 row is `step`, which are independent. Returns their cost.
  VPIPE_DEVICE int code_step(int step, const Site& site, const Block& own_source, IntraTile& tile,
                             Pass& pass) {
    const int half = lane() / 16;
    const int mode = lane() % 16;
    const bool both = step >= 2 && step < 8;
    const int row = step / 2 - (both ? half : step / 8);
    const int column = step - 2 * row;
    const Intra4x4Block block(site, block_at(column, row));
    const int quarters = mode_quarters(column, row, mode);
    edges[half].fill(tile, block, mode);
    simt::sync_warp();
    const Block prediction = edges[half].predict(pass.indices);
    Coefficients w;
    forward_transform(shuffle(own_source, block.index), prediction, w);
    bool contends = block.allows(mode);
    if (!pass.quantises_all) {
      const int estimate = pass.model.coded_cost(w) + pass.model.price(quarters);
      contends = Winners(contends ? estimate : kMaxCost, both).won;
    }
    Coefficients own_levels = {};
    const Worth worth = contends ? pass.quantiser.quantise(w, own_levels) : Worth{kMaxCost, 0, 0};
    const Winners winners(worth.uncoded - worth.benefit + pass.quantiser.price(quarters), both);
    if (winners.won) {
      pass.quantiser.scale(own_levels, w);
      tile.put_luma(block.index,
                    worth.benefit > 0 ? inverse_transform(w, prediction, pass.overflow) : prediction);
#pragma unroll
      for (int i = 0; i < 16; ++i) levels[block.index][i] = own_levels[i];
      mode_at(column, row) = mode;
      pass.quarters += worth.quarters;
    }
    simt::sync_warp();
    return winners.cost;
  }

  /// Leaves the reconstruction in `tile`. False, perhaps early, unless it costs less than `budget`.
  VPIPE_DEVICE bool run(const Site& site, const Block& own_source, int budget, IntraTile& tile, Pass& pass) {
    int spent = pass.quantiser.price(kIntra4x4HeaderQuarters);
#pragma unroll 1
    for (int step = 0; step < 10 && spent < budget; ++step)
      spent += code_step(step, site, own_source, tile, pass);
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
  const bool tries_4x4 = job.intra || job.intra_estimates[site.index].tries_4x4 != 0;
  const CostModel model(job.qp);
  Residual residual(job.qp, true, kIntraLambda);
  Intra4x4Coder::Pass pass{model,
                           {job.qp, kIntraLambda},
                           kEdgeIndices.of_mode[minimum(lane() % 16, kIntra4x4Modes - 1)],
                           job.intra};
  wait_for_neighbours(job, site);
  const int neighbour_mode = Intra4x4Coder::neighbour_mode(job, site);
  work.tile.load_border(job.unfiltered, site);
  work.coder.set_neighbour_mode(neighbour_mode);
  simt::sync_warp();

  const WholePrediction::Choice whole = WholePrediction(work.tile, site).choose(source, model);
  residual.quantise(source, whole.prediction);
  Block samples = residual.reconstruct(whole.prediction);
  Macroblock::Header header{};
  header.kind = MbKind::intra16x16;
  header.intra16x16_mode = simt::shuffle(whole.mode, 0);
  header.chroma_mode = simt::shuffle(whole.mode, kLumaBlocks);

  int mode = kIntra4x4Dc;
  // At the lowest QPs, only 16x16 can have a level that is too large to send.
  const int budget = any(lane() < kLumaBlocks && residual.unsendable()) ? kMaxCost : residual.luma_cost();
  if (tries_4x4 && work.coder.run(site, source, budget, work.tile, pass)) {
    header.kind = MbKind::intra4x4;
    if (lane() < kLumaBlocks) {
      residual.replace_luma([&](int i) { return work.coder.levels[lane()][i]; });
      samples = work.tile.luma(lane());
      mode = work.coder.mode_at(block_column(lane()), block_row(lane()));
    }
    residual.account(pass.quarters, pass.overflow);
  }
  residual.store(job, site, header, Motion::all(MotionVector::intra()), mode, samples);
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
      code_macroblock(job, Site::at(job.wavefront.order()[ticket], job.size), shared.work[warp()]);
    }
  }
};

}  // namespace

void code_intra(const Pictures& pictures) {
  launch(CodeIntra{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu
