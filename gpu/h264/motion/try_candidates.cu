// A sweep is a long chain, so the trials that need no neighbour's choice are made before it, all at once.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_choice.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// Leaves each macroblock its best few candidates, at the costs of their trials.
template <int kLists>
struct TryCandidates {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 5;

  struct Workspace {
    typename Candidates<kLists>::Table table;
    Trial8x8 trial;
  };
  using Shared = Workspace[kWarpsPerBlock];

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return job.tries_in(search) ? divide_up(job.size.macroblocks(), kWarpsPerBlock) : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) const {
    const int index = block * kWarpsPerBlock + uniform_warp();
    if (index >= job.size.macroblocks()) return;
    const MbPosition pos = MbPosition::at(index, job);
    auto& [table, trial] = shared[warp()];
    SearchState<kLists>& state = MotionChooser<kLists>::state_of(job, pos);
    const Matcher<kLists> matcher(job, pos);
    Candidates<kLists> candidates(table);
    candidates.fetch(state);
    trial.start(job, pos, matcher.source);
    simt::sync_warp();
    // Costs with no residual need no trial.
    const Candidate<kLists>& own = candidates.own();
    if (!any(sum_of(own.quadrants) < own.uncoded)) return;
    candidates.retry(job.effort.trials, matcher, trial);
    candidates.save(state);
  }

  int search;
};

}  // namespace

void try_candidates(const Pictures& pictures, int search) {
  launch_for_lists<TryCandidates>(&StageTimes::decide_us, pictures, search);
}

}  // namespace vpipe::gpu::h264
