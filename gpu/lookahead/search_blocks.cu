// Matches each frame with the one before. The search is exhaustive at quarter size, and is refined at half
// size.

#include "gpu/lookahead/coarse_search.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_match.cuh"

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

/// A macroblock at half size, which one thread holds.
class HalfSizeBlock {
 public:
  static constexpr int kPositions = 2 * kFineRadius + 1;
  /// A key holds a cost above the number of a position, so one minimum finds both.
  static constexpr int kKeyScale = 128;
  static_assert(kFineCentres * kPositions * kPositions <= kKeyScale);

  VPIPE_DEVICE HalfSizeBlock(const AnalysisJob& job, int index)
      : image_(job.pyramid.half),
        x_(kSearchBlock * (index - job.size.row_of(index) * job.size.mb_width)),
        y_(kSearchBlock * job.size.row_of(index)) {
#pragma unroll
    for (int y = 0; y < kSearchBlock; ++y) rows_[y] = word_at<Row>(at(x_, y_ + y));
  }

  static constexpr int penalty(int offset) {
    return kLengthPenalty * absolute(offset);
  }

  VPIPE_DEVICE int intra_cost() const {
    const Row above = word_at<Row>(at(x_, maximum(y_ - 1, 0)));
    IntraErrors errors;
#pragma unroll
    for (int i = 0; i < 2 * kSearchBlock; ++i)
      errors.add(rows_[i / 2].words[i % 2], above.words[i % 2], *at(maximum(x_ - 1, 0), y_ + i / 2));
    return errors.least([](int value) { return value; }, kSearchBlock * kSearchBlock, y_ > 0, x_ > 0);
  }

  /// The least key of the vectors round `centre`, whose positions are numbered by row and column.
  VPIPE_DEVICE int search(const Image& previous, Displacement centre) const {
    int errors[kPositions][kPositions] = {};
    add_errors(previous, x_ + centre.x - kFineRadius, y_ + centre.y - kFineRadius, errors);
    int key = INT32_MAX;
#pragma unroll
    for (int y = 0; y < kPositions; ++y) {
      int row_key = INT32_MAX;
#pragma unroll
      for (int x = 0; x < kPositions; ++x)
        row_key = minimum(row_key,
                          kKeyScale * errors[y][x] + (kKeyScale * penalty(centre.x + x - kFineRadius) + x));
      key = minimum(key, row_key + kKeyScale * penalty(centre.y + y - kFineRadius) + kPositions * y);
    }
    return key;
  }

 private:
  struct alignas(8) Row {
    Word words[2];
  };

  VPIPE_DEVICE const Sample* at(int x, int y) const {
    return simt::global(image_.data) + (y * image_.width + x);
  }

  /// Each row of the window at (left, top) is loaded and shifted once, for all the positions that cover it.
  VPIPE_DEVICE void add_errors(const Image& previous, int left, int top,
                               int (&errors)[kPositions][kPositions]) const {
    static_assert(kPositions == 5, "A row of the window is three words.");
    const int first = left & ~3;
    const AlignedColumns columns[4] = {
        {previous, first}, {previous, first + 4}, {previous, first + 8}, {previous, first + 12}};
#pragma unroll
    for (int row = 0; row < kSearchBlock + kPositions - 1; ++row) {
      Word words[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) words[i] = columns[i].row(top + row);
#pragma unroll
      for (int i = 0; i < 3; ++i) words[i] = simt::funnel_right(words[i], words[i + 1], 8 * left);
#pragma unroll
      for (int x = 0; x < kPositions; ++x) {
        const Word a = simt::funnel_right(words[x / 4], words[x / 4 + 1], 8 * x);
        const Word b = simt::funnel_right(words[x / 4 + 1], words[x / 4 + 2], 8 * x);
#pragma unroll
        for (int y = maximum(row + 1 - kSearchBlock, 0); y <= minimum(row, kPositions - 1); ++y) {
          const Word* own = rows_[row - y].words;
          errors[y][x] = simt::add_squared_error(own[0], a, simt::add_squared_error(own[1], b, errors[y][x]));
        }
      }
    }
  }

  Image image_;
  int x_;
  int y_;
  Row rows_[kSearchBlock];
};

/// A thread searches round one centre of one macroblock. Most macroblocks have equal centres, and a later one
/// can never win, so a block first lists the searches that differ.
struct SearchFine {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 5;
  static constexpr int kMacroblocks = 64;

  struct Shared {
    Displacement centres[kFineCentres][kMacroblocks];
    int keys[kFineCentres][kMacroblocks];
    std::uint16_t searches[kFineCentres * kMacroblocks];  ///< Each indexes those two.
    int count;
  };

  static constexpr int blocks(const AnalysisJob& job) {
    return divide_up(job.size.macroblocks(), kMacroblocks);
  }

  /// Warp-wide. Neighbours stay together in the list, since they read the same lines of memory.
  static VPIPE_DEVICE void list_searches(const AnalysisJob& job, int index, Shared& shared) {
    const int clamped = minimum(index, job.size.macroblocks() - 1);
    const int mb_y = job.size.row_of(clamped);
    Displacement centres[kFineCentres] = {};
#pragma unroll
    for (int i = 0; i < kFineCentres - 1; ++i)
      centres[i] =
          parent_vector(simt::global(job.coarse), job.size, clamped - mb_y * job.size.mb_width, mb_y, i);
#pragma unroll
    for (int i = 0; i < kFineCentres; ++i) {
      bool is_new = index == clamped;
#pragma unroll
      for (int k = 0; k < i; ++k) is_new &= bit_cast<Word>(centres[i]) != bit_cast<Word>(centres[k]);
      const std::uint32_t votes = simt::ballot(is_new);
      const int first =
          simt::shuffle(lane() == 0 ? simt::atomic_add(&shared.count, simt::population(votes)) : 0, 0);
      if (is_new)
        shared.searches[first + simt::population(votes & ((1U << lane()) - 1))] =
            kMacroblocks * i + simt::thread();
      shared.centres[i][simt::thread()] = centres[i];
      shared.keys[i][simt::thread()] = INT32_MAX;
    }
  }

  static VPIPE_DEVICE void store_best(const Shared& shared, BlockCost& cost) {
    constexpr int kSide = HalfSizeBlock::kPositions;
    int key = INT32_MAX;
#pragma unroll
    for (const auto& keys : shared.keys) key = minimum(key, keys[simt::thread()]);
    const int position = key % HalfSizeBlock::kKeyScale;
    const Displacement centre = shared.centres[position / (kSide * kSide)][simt::thread()];
    const int x = centre.x + position % kSide - kFineRadius;
    const int y = centre.y + position / kSide % kSide - kFineRadius;
    cost.vector = Displacement::of(x, y);
    cost.inter = key / HalfSizeBlock::kKeyScale - HalfSizeBlock::penalty(x) - HalfSizeBlock::penalty(y);
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& shared) const {
    const int start = block * kMacroblocks;
    const int index = start + simt::thread() % kMacroblocks;
    const bool has_previous = job.previous.half.data != nullptr;
    if (simt::thread() == 0) shared.count = 0;
    simt::sync_block();
    if (simt::thread() < kMacroblocks) {
      if (has_previous) list_searches(job, index, shared);
    } else if (index < job.size.macroblocks()) {
      job.costs[index] = {
          {}, kNoReference, static_cast<std::uint32_t>(HalfSizeBlock(job, index).intra_cost())};
    }
    simt::sync_block();
#pragma unroll 1
    for (int i = simt::thread(); i < shared.count; i += kThreads) {
      const int centre = shared.searches[i] / kMacroblocks;
      const int own = shared.searches[i] % kMacroblocks;
      shared.keys[centre][own] =
          HalfSizeBlock(job, start + own).search(job.previous.half, shared.centres[centre][own]) +
          centre * HalfSizeBlock::kPositions * HalfSizeBlock::kPositions;
    }
    simt::sync_block();
    if (has_previous && simt::thread() < kMacroblocks && index < job.size.macroblocks())
      store_best(shared, job.costs[index]);
  }
};

}  // namespace

void search_blocks(const Launch<AnalysisJob>& frames) {
  launch(SearchCoarse{}, &StageTimes::cost_us, frames);
  launch(SearchFine{}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
