// Matches each frame with the one before. The search is exhaustive at quarter size, and is refined at half
// size.

#include "gpu/lookahead/coarse_search.cuh"
#include "gpu/lookahead/fine_search.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct SearchCoarse {
  static constexpr int kThreads = CoarseSearch::kThreads;
  static constexpr int kMinBlocks = 4;
  using Shared = CoarseSearch;

  static constexpr int blocks(const AnalysisJob& job) {
    return job.previous.quarter.data == nullptr ? 0 : CoarseSearch::tiles(job.size);
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& search) const {
    search.run(job.size, block, job.pyramid.quarter, job.previous.quarter, job.coarse);
  }
};

struct SearchFine {
  static constexpr int kThreads = FineSearch::kThreads;
  static constexpr int kMinBlocks = 5;
  using Shared = FineSearch;

  static constexpr int blocks(const AnalysisJob& job) { return FineSearch::runs(job.size); }

  /// While half of the threads list the searches, the others find the intra costs.
  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& search) const {
    static_assert(kThreads == 2 * FineSearch::kMacroblocks);
    const int start = block * FineSearch::kMacroblocks;
    const int index = start + simt::thread() % FineSearch::kMacroblocks;
    const bool lists = simt::thread() < FineSearch::kMacroblocks;
    const bool has_previous = job.previous.half.data != nullptr;
    search.clear();
    if (lists && has_previous) search.list(job.size, index, job.coarse, {});
    if (!lists && index < job.size.macroblocks()) {
      const int intra = HalfSizeBlock(job.pyramid.half, MbPosition::at(index, job.size)).intra_cost();
      job.costs[index] = {{}, kNoReference, static_cast<std::uint32_t>(intra)};
    }
    search.run(job.size, start, job.pyramid.half, job.previous.half);
    if (!lists || !has_previous || index >= job.size.macroblocks()) return;
    const Match match = search.best();
    job.costs[index].vector = match.vector;
    job.costs[index].inter = match.error;
  }
};

}  // namespace

void search_blocks(const Launch<AnalysisJob>& frames) {
  launch(SearchCoarse{}, &StageTimes::cost_us, frames);
  launch(SearchFine{}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
