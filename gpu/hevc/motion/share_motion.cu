// One quadrant's best motion may serve its whole CTU, so the other quadrants price it too.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/cost_table.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// A warp takes a quadrant.
template <class Pricer>
struct ShareMotion {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 20;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return blocks_with<Pricer>(job, job.grid.quadrants());
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int quadrant, Shared& /*shared*/) {
    const Point corner = job.grid.quadrant_corner(quadrant);
    CostTable* const tables = simt::global(job.tables) + (quadrant & ~3);
    if (!job.grid.holds(corner, kLog2Ctu) || is_hopeless(ctu_outlook(tables, job), job.effort)) return;
    CostTable& own = tables[quadrant % 4];
    add_entries(own, Pricer(job, corner), ctu_offer(tables), kMostSearchedEntries + 3);
    if (lane() == 0) own.searched = own.count;
  }
};

}  // namespace

void share_motion(const Pictures& pictures) {
  launch(ShareMotion<LossyPricer>{}, &StageTimes::decide_us, pictures);
  launch(ShareMotion<LosslessPricer>{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::hevc
