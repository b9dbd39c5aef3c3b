// The sum-of-squares block search. A warp takes an 8x8 block, and its lanes share out the vectors.

#include "common/samples.cuh"
#include "common/warp.cuh"
#include "runtime/kernel.cuh"
#include "stages/stages.hpp"

namespace vpipe::gpu {
namespace {

constexpr int kWarps = 4;

struct Block {
  Word rows[kSearchBlock][2];

  /// Warp-wide.
  VPIPE_DEVICE Block(const Image& image, int x, int y) {
    const Word own = ClampedColumns(image, x + 4 * (lane() % 2)).row(y + lane() / 2 % kSearchBlock);
#pragma unroll
    for (int i = 0; i < 2 * kSearchBlock; ++i) rows[i / 2][i % 2] = shuffle(own, i);
  }
};

/// The samples that a search within `kRadius` reads.
template <int kRadius>
struct Window {
  static constexpr int kSide = kSearchBlock + 2 * kRadius;
  static constexpr int kWords = kSide / 4;
  static constexpr int kPositions = 2 * kRadius + 1;

  Word rows[kSide][kWords + 1];  // The last column is read, but shifted out.

  /// Part of one column, for a block that is displaced to (x, y).
  template <int kStep>
  VPIPE_DEVICE void load(const Image& image, int x, int y, int column, int first_row) {
    const ClampedColumns columns(image, x - kRadius + 4 * column);
#pragma unroll
    for (int i = 0; i < kSide; i += kStep) {
      const Word word = columns.row(y - kRadius + first_row + i);
      if (first_row + i < kSide) rows[first_row + i][column] = word;
    }
  }

  VPIPE_DEVICE int error(const Block& block, int column, int row) const {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 2 * kSearchBlock; ++i) {
      const Word* words = &rows[row + i / 2][(column >> 2) + i % 2];
      sum = simt::add_squared_error(block.rows[i / 2][i % 2],
                                    simt::funnel_right(words[0], words[1], 8 * column), sum);
    }
    return sum;
  }
};

struct Match {
  Displacement vector;
  int error;
};

/// The best vector in `kCount` windows round `centre(0)`, `centre(1)`...; of equals, the first in that order.
template <int kRadius, int kCount, class Centre>
VPIPE_DEVICE Match search(const Block& block, const Image& previous, int x, int y,
                          Window<kRadius> (&windows)[kCount], Centre centre) {
  constexpr int kSide = Window<kRadius>::kPositions;
  constexpr int kWords = Window<kRadius>::kWords;
  constexpr int kTeams = 32 / (kCount * kWords);  // A lane loads one column of words, in every so many rows.
  if (const int team = lane() / (kCount * kWords); team < kTeams) {
    const int window = lane() / kWords % kCount;
    windows[window].template load<kTeams>(previous, x + centre(window).x, y + centre(window).y,
                                          lane() % kWords, team);
  }
  simt::sync_warp();
  Match best{};
  int best_cost = kMaxCost;
  int best_index = 0;
  for (int index = lane(); index < kCount * kSide * kSide; index += 32) {
    const int window = index / (kSide * kSide);
    const int row = index / kSide % kSide;
    const int column = index % kSide;
    const int dx = centre(window).x + column - kRadius;
    const int dy = centre(window).y + row - kRadius;
    const int error = windows[window].error(block, column, row);
    const int cost = error + kLengthPenalty * (absolute(dx) + absolute(dy));
    if (cost >= best_cost) continue;
    best = {{static_cast<std::int16_t>(dx), static_cast<std::int16_t>(dy)}, error};
    best_cost = cost;
    best_index = index;
  }
  const bool tied = best_cost == cheapest(best_cost).cost;
  return shuffle(best, cheapest(tied ? best_index : kMaxCost).lane);
}

/// Half of the warp takes a word each.
VPIPE_DEVICE int intra_cost(const Image& image, int x0, int y0) {
  const int x = x0 + 4 * (lane() % 2);
  const int y = y0 + lane() / 2 % kSearchBlock;
  const Word own = word_at(image.at(x, y));
  const Word above = word_at(image.at(x, maximum(y0 - 1, 0)));
  const int left = *image.at(maximum(x0 - 1, 0), y);
  const auto total = [](int value) { return simt::group_sum<32>(lane() < 16 ? value : 0); };
  const auto error = [&](Word prediction) { return total(simt::add_squared_error(own, prediction, 0)); };
  int cost = error(repeat((total(add_samples(own, 0)) + 32) / 64));
  if (y0 > 0) cost = minimum(cost, error(above));
  if (x0 > 0) cost = minimum(cost, error(repeat(left)));
  return cost;
}

struct SearchCoarse {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 8;
  using Shared = Window<kCoarseRadius>[kWarps][1];

  static constexpr int blocks(const AnalysisJob& job) {
    return job.previous.quarter.data == nullptr ? 0 : divide_up(job.size.quarter_blocks(), kWarps);
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& windows) const {
    const int index = block * kWarps + warp();
    if (index >= job.size.quarter_blocks()) return;
    const int columns = divide_up(job.size.mb_width, 2);
    const int x = kSearchBlock * (index % columns);
    const int y = kSearchBlock * (index / columns);
    const Match match = search(Block(job.pyramid.quarter, x, y), job.previous.quarter, x, y, windows[warp()],
                               [](int) { return Displacement{}; });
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

  static VPIPE_DEVICE Displacement centre(const AnalysisJob& job, int mb_x, int mb_y, int i) {
    if (i == 4) return {};
    const int columns = divide_up(job.size.mb_width, 2);
    const int row = parent_block(mb_y, i >= 2, divide_up(job.size.mb_height, 2));
    const Displacement parent = job.coarse[row * columns + parent_block(mb_x, i % 2 != 0, columns)];
    return {static_cast<std::int16_t>(2 * parent.x), static_cast<std::int16_t>(2 * parent.y)};
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& shared) const {
    const int index = block * kWarps + warp();
    if (index >= job.size.macroblocks()) return;
    Workspace& work = shared[warp()];
    const int mb_x = index % job.size.mb_width;
    const int mb_y = index / job.size.mb_width;
    const int x = kSearchBlock * mb_x;
    const int y = kSearchBlock * mb_y;
    const Block samples(job.pyramid.half, x, y);
    BlockCost cost{{}, kNoReference, static_cast<std::uint32_t>(intra_cost(job.pyramid.half, x, y))};
    if (job.previous.half.data != nullptr) {
      if (lane() < kFineCentres) work.centres[lane()] = centre(job, mb_x, mb_y, lane());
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
