// Matches each frame with the one before. The search is exhaustive at quarter size, and is refined at half
// size.

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_match.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kWarps = 4;

/// Warp-wide. A block has 16 words, so each half of the warp takes all of them, and the totals are halved.
VPIPE_DEVICE int intra_cost(const Image& image, int x0, int y0) {
  const int x = x0 + 4 * (lane() % 2);
  const int y = y0 + lane() / 2 % kSearchBlock;
  IntraErrors errors;
  errors.add(word_at(image.at(x, y)), word_at(image.at(x, maximum(y0 - 1, 0))),
             *image.at(maximum(x0 - 1, 0), y));
  const auto total = [](int value) { return static_cast<int>(simt::group_sum<32>(value) / 2U); };
  return errors.least(total, kSearchBlock * kSearchBlock, y0 > 0, x0 > 0);
}

struct SearchCoarse {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 8;
  using Shared = Window<kCoarseRadius>[kWarps][1];

  static constexpr int blocks(const AnalysisJob& job) {
    return job.previous.quarter.data == nullptr ? 0 : divide_up(job.size.quarter_blocks(), kWarps);
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& windows) const {
    const int index = block * kWarps + uniform_warp();
    if (index >= job.size.quarter_blocks()) return;
    const int columns = divide_up(job.size.mb_width, 2);
    const int x = kSearchBlock * (index % columns);
    const int y = kSearchBlock * (index / columns);
    const Match match = search(SearchBlock(job.pyramid.quarter, x, y), job.previous.quarter, x, y,
                               windows[warp()], [](int) { return Displacement{}; });
    if (lane() == 0) job.coarse[index] = match.vector;
  }
};

struct SearchFine {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 8;

  struct Workspace {
    Window<kFineRadius> windows[kFineCentres];
    Displacement centres[kFineCentres];
  };
  using Shared = Workspace[kWarps];

  static constexpr int blocks(const AnalysisJob& job) { return divide_up(job.size.macroblocks(), kWarps); }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& shared) const {
    const int index = block * kWarps + uniform_warp();
    if (index >= job.size.macroblocks()) return;
    Workspace& work = shared[warp()];
    const int mb_y = job.size.row_of(index);
    const int mb_x = index - mb_y * job.size.mb_width;
    const int x = kSearchBlock * mb_x;
    const int y = kSearchBlock * mb_y;
    const SearchBlock samples(job.pyramid.half, x, y);
    BlockCost cost{{}, kNoReference, static_cast<std::uint32_t>(intra_cost(job.pyramid.half, x, y))};
    if (job.previous.half.data != nullptr) {
      if (lane() < kFineCentres)
        work.centres[lane()] =
            lane() == 4 ? Displacement{} : parent_vector(job.coarse, job.size, mb_x, mb_y, lane());
      simt::sync_warp();
      const Match match =
          search(samples, job.previous.half, x, y, work.windows, [&](int i) { return work.centres[i]; });
      cost.vector = match.vector;
      cost.inter = match.error;
    }
    if (lane() == 0) job.costs[index] = cost;
  }
};

}  // namespace

void search_blocks(const Launch<AnalysisJob>& frames) {
  launch(SearchCoarse{}, &StageTimes::cost_us, frames);
  launch(SearchFine{}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
