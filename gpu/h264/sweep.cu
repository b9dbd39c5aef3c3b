// A last turn for every macroblock, in raster order: what a skip infers is then final, where a pass over the
// chessboard can still change it afterwards. A warp takes a row by ticket, and follows the row above.

#include "h264/encode.hpp"
#include "h264/launch.cuh"
#include "h264/motion_choice.cuh"

namespace vpipe::gpu {
namespace {

template <int kLists>
struct Sweep : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 8;
  using Shared = MotionChooser<kLists>;

  static constexpr int blocks(const PictureJob& job) {
    return job.effort.sweep && !job.intra() ? job.size.mb_height : 0;
  }

  /// Each word of a predecessor's motion is its own flag, so no fence is needed.
  static VPIPE_DEVICE void look_around(const PictureJob& job, const Site& site,
                                       Neighbourhood<kLists>& around) {
    const LaneCell cell;
    const MotionVector* first = cell.in(job.fields[cell.precedes() ? 2 : 0], job.size, site);
    for (;; simt::pause()) {
      const auto vectors = Vectors<kLists>::of([&](int list) {
        return first != nullptr ? MotionVector{simt::load_relaxed(&first[4 * list].halves)}
                                : MotionVector::outside();
      });
      around.cells[lane()] = vectors;
      if (!any(vectors.list[0] == MotionVector::pending() ||
               vectors.list[kLists - 1] == MotionVector::pending()))
        break;
    }
    simt::sync_warp();
  }

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& chooser) const {
    const int y = simt::shuffle(lane() == 0 ? simt::atomic_add(job.wavefront.next_ticket(), 1) : 0, 0);
    for (int x = 0; x < job.size.mb_width; ++x) {
      const Site site{x, y, y * job.size.mb_width + x};
      const Vectors<kLists> seen = chooser.state_of(job, site).seen[lane()];
      Motion motion = job.fields[0][site.index].motion;
      look_around(job, site, chooser.around);
      if (chooser.differs_from(seen))
        motion = chooser.choose_again(job, site, job.fields[0], kSweepSuccessorShare).motion;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (lane() == i)
          simt::store_relaxed(&job.fields[2][site.index].motion.lists[i / 4][i % 4].halves,
                              motion.lists[i / 4][i % 4].halves);
      }
      simt::sync_warp();
    }
  }
};

}  // namespace

void sweep_motion(const Pictures& pictures) {
  launch_for_lists<Sweep>(&StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu
