// The sweep gives every macroblock a last turn in raster order, so that what a skip infers is final. After a
// pass over the chessboard, a neighbour could still change it. A block of threads takes a vertical strip, a
// diagonal at a time. Across a strip's edge it sees only the earlier choice, but that is one of three
// predictors, and their median mostly outvotes it.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_choice.cuh"

namespace vpipe::gpu::h264 {
namespace {

template <int kLists>
struct Sweep : LeavesGpuIdle {
  static constexpr int kWidth = 32;
  static constexpr int kWarps = kWidth / 2;  // Each row is two macroblocks behind the one above.
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    MotionChooser<kLists> choosers[kWarps];
    Motion rows[kWarps][kWidth];  ///< Each warp's latest choices.
  };

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return job.effort.sweeps() && search < job.effort.searches && !job.intra() && !job.effort.quick
               ? divide_up(job.size.mb_width, kWidth)
               : 0;
  }

  static VPIPE_DEVICE void choose(const PictureJob& job, const MbPosition& pos, Shared& shared) {
    MotionChooser<kLists>& chooser = shared.choosers[warp()];
    const Cell cell{};
    const int column = pos.x % kWidth + (cell.x >> 1);
    const MotionVector* first = cell.in(job.fields[0], job.size, pos);
    if (first != nullptr && cell.precedes() && column >= 0 && column < kWidth)
      first = &shared.rows[(pos.y + (cell.y >> 1)) % kWarps][column].lists[0][0] + cell.quadrant();
    const Decision<kLists> decision = chooser.sweep(job, pos, first);
    decision.store(job.fields[1][pos.index].motion);
    decision.store(shared.rows[warp()][pos.x % kWidth]);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const Geometry size = job.size;
    const int own = uniform_warp();
    for (int step = 0; step < kWidth + 2 * (size.mb_height - 1); ++step) {
      const int turn = step - 2 * own;
      const int x = kWidth * block + turn % kWidth;
      const int y = own + turn / kWidth * kWarps;
      if (turn >= 0 && x < size.mb_width && y < size.mb_height)
        choose(job, MbPosition::at(x, y, job), shared);
      simt::sync_block();
    }
  }

  int search;
};

}  // namespace

void sweep_motion(const Pictures& pictures, int search) {
  launch_for_lists<Sweep>(&StageTimes::decide_us, pictures, LeavesGpuIdle{}, search);
}

}  // namespace vpipe::gpu::h264
