// Matches each macroblock with its nearest references, which may be many frames away. The block search's
// vectors, chained from frame to frame, say where to look.

#include "gpu/lookahead/fine_search.cuh"
#include "gpu/lookahead/match_costs.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_match.cuh"
#include "src/lookahead/mb_tree.hpp"

namespace vpipe::gpu {
namespace {

/// The block search has already matched the frame before.
constexpr bool needs_search(const LookAheadJob& job, int list) {
  return job.offsets[list] != -1 && absolute(job.offsets[list]) > job.trusted_distance;
}

struct MatchCoarse {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 8;
  static constexpr int kRadius = 6;
  using Shared = Window<kRadius>[kWarpsPerBlock][2];

  static constexpr int blocks(const LookAheadJob& job) {
    if (job.is_inferred() || (!needs_search(job, 0) && !needs_search(job, 1))) return 0;
    return divide_up(job.lists() * job.frames.size.quarter_blocks(), kWarpsPerBlock);
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& windows) const {
    const FrameRing& frames = job.frames;
    const int task = block * kWarpsPerBlock + uniform_warp();
    const int list = task / frames.size.quarter_blocks();
    const int index = task % frames.size.quarter_blocks();
    if (list >= 2 || !needs_search(job, list)) return;
    const int columns = divide_up(frames.size.mb_width, 2);
    const int x = kSearchBlock * (index % columns);
    const int y = kSearchBlock * (index / columns);
    const Displacement chained = chain(frames, job.offsets[list], 4 * x + 8, 4 * y + 8);
    const Match match = search(SearchBlock(frames.pyramid(0).quarter, x, y),
                               frames.pyramid(job.offsets[list]).quarter, x, y, windows[warp()],
                               [&](int i) { return Displacement::of(i * chained.x / 4, i * chained.y / 4); });
    if (lane() == 0) frames.coarse(list)[index] = match.vector;
  }
};

/// Finds where the aligner is to look, and leaves that in `LookAheadBlock::whole`. A distant reference takes
/// a search at half size.
struct FindCentres {
  static constexpr int kThreads = FineSearch::kThreads;
  static constexpr int kMinBlocks = 5;
  using Shared = FineSearch;

  static constexpr int blocks(const LookAheadJob& job) {
    return job.is_inferred() ? 0 : job.lists() * FineSearch::runs(job.frames.size);
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& search) const {
    const FrameRing& frames = job.frames;
    const int list = block < FineSearch::runs(frames.size) ? 0 : 1;
    const int start = (block - list * FineSearch::runs(frames.size)) * FineSearch::kMacroblocks;
    const int index = start + simt::thread();
    const bool has_macroblock =
        simt::thread() < FineSearch::kMacroblocks && index < frames.size.macroblocks();
    const MbPosition pos = MbPosition::at(index, frames.size);
    Displacement centre{};
    if (has_macroblock) centre = chain(frames, job.offsets[list], 16 * pos.x + 8, 16 * pos.y + 8);
    if (needs_search(job, list)) {
      search.clear();
      if (simt::thread() < FineSearch::kMacroblocks)
        search.list(frames.size, index, frames.coarse(list), Displacement::of(centre.x / 2, centre.y / 2));
      search.run(frames.size, start, frames.pyramid(0).half, frames.pyramid(job.offsets[list]).half);
      const Displacement found = has_macroblock ? search.best().vector : Displacement{};
      centre = Displacement::of(2 * found.x, 2 * found.y);
    }
    if (has_macroblock) frames.look_ahead_blocks(0)[index].whole[list] = MotionVector::of(centre.x, centre.y);
  }
};

/// What a match leaves for one lane to work on.
struct MatchSums {
  MatchCosts costs;
  int mean_q4;
  int reference_mean_q4;
};

/// Fills in the means. A match counts only if, apart from its brightness, it explains half of the texture.
VPIPE_DEVICE void compare_brightness(const Block& source, const Block& prediction, MatchSums& sums) {
  const int own = simt::group_sum<16>(sum_of_samples(source)) >> 4;
  const int other = simt::group_sum<16>(sum_of_samples(prediction)) >> 4;
  const Word mean = repeat(own >> 4);
  const int texture = simt::group_sum<16>(squared_error_cost(source, {{mean, mean, mean, mean}}) >> 4);
  const int difference =
      simt::group_sum<16>(squared_error_cost(source, prediction) >> 4) - (own - other) * (own - other);
  sums.mean_q4 = own;
  sums.reference_mean_q4 = 2 * difference <= texture ? other : LookAheadBlock::kNoMatch;
}

/// Matches macroblocks of one picture. Each half of a warp makes one match. In a B picture the halves take
/// the two lists of one macroblock, and otherwise they take two macroblocks.
class Matcher {
 public:
  explicit VPIPE_DEVICE Matcher(const LookAheadJob& job)
      : job_(job),
        lists_(job.lists()),
        source_(job.frames.source(0)),
        reference_(job.frames.source(job.offsets[list()]).luma),
        blocks_(simt::global(job.frames.look_ahead_blocks(0))),
        model_(clamp(job.qp + kMatchQpOffset, 0, kMaxQp), 256),
        mix_q6_(lists_ == 2 ? later_weight_q6(job.offsets[0], job.offsets[1]) : 0) {}

  VPIPE_DEVICE int list() const { return lists_ == 2 ? half_warp() : 0; }

  /// It must be read before the macroblock's `match`.
  VPIPE_DEVICE MotionVector centre(int index) const {
    return lists_ == 0 ? MotionVector{} : blocks_[index].whole[list()];
  }

  /// Warp-wide. It stores the vectors if it `writes`. With no list, the source stands for the prediction.
  VPIPE_DEVICE MatchSums match(int index, MotionVector centre, bool writes, Aligner& aligner) const {
    const MbPosition pos = MbPosition::at(index, job_.frames.size);
    const Block source = BlockPlace(lane() % 16).load(source_, pos);
    Block prediction = source;
    if (lists_ != 0) {
      const Alignment aligned =
          aligner.run(source, reference_, pos, Displacement::of(centre.x(), centre.y()));
      if (writes) store_vectors(aligned, blocks_[index]);
      prediction = aligned.prediction;
    }
    MatchSums sums{lists_ == 2 ? price_match(source, prediction, mix_q6_, source_.luma, pos, model_)
                               : price_two_macroblocks(source, prediction, source_.luma, pos, model_),
                   0, 0};
    if (job_.brightness != nullptr) compare_brightness(source, prediction, sums);
    return sums;
  }

  /// Stores what MB-tree takes from the costs, and all else but the vectors.
  VPIPE_DEVICE void finish(int index, const MatchSums& sums) const {
    LookAheadBlock& block = blocks_[index];
    const MatchCosts& costs = sums.costs;
    if (job_.report != nullptr) {
      job_.report[index] = lists_ == 0 ? reported_match({}, costs.intra, costs.intra)
                                       : reported_match(block.whole[0], costs.single[0], costs.intra);
    }
    if (lists_ == 0) return;
    block.layer = job_.layer;
    set_inheritance(
        costs, mix_q6_, model_, [](int value) { return highest_bit(value); }, block);
    block.mean_q4 = sums.mean_q4;
    block.reference_mean_q4 = sums.reference_mean_q4;
  }

 private:
  /// A picture with one list has the same vectors in both.
  VPIPE_DEVICE void store_vectors(const Alignment& aligned, LookAheadBlock& block) const {
    const int copy = lane() % 4;
    if (copy > 2 - lists_) return;
    block.quadrants[list() + copy][lane_quadrant()] = aligned.quadrant;
    if (lane_quadrant() == 0) block.whole[list() + copy] = aligned.whole;
  }

  const LookAheadJob& job_;
  int lists_;
  Yuv source_;
  Image reference_;
  LookAheadBlock* blocks_;
  CostModel model_;
  int mix_q6_;
};

/// A warp makes its matches in several turns. Lane i of each half looks after turn i, so that the work which
/// takes only one lane is done once for all of them.
struct MatchMacroblocks {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 5;
  static constexpr int kTurns = 4;
  using Shared = Aligner[kWarpsPerBlock];

  static constexpr int macroblocks_in_turn(const LookAheadJob& job) { return job.lists() == 2 ? 1 : 2; }

  static constexpr int blocks(const LookAheadJob& job) {
    if (job.is_inferred()) return 0;
    return divide_up(job.frames.size.macroblocks(), kWarpsPerBlock * kTurns * macroblocks_in_turn(job));
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& aligners) const {
    const int last = job.frames.size.macroblocks() - 1;
    const int step = macroblocks_in_turn(job);
    const int start = (block * kWarpsPerBlock + uniform_warp()) * kTurns * step;
    const int first = start + (step - 1) * half_warp();
    const int own = first + step * (lane() % 16);
    const bool finishes = lane() % 16 < kTurns && half_warp() < step && own <= last;
    if (finishes) job.frames.propagate_costs(0)[own] = {};
    if (start > last || (job.lists() == 0 && job.report == nullptr)) return;

    const Matcher matcher(job);
    // A half that is past the last macroblock repeats it, since the calls are warp-wide.
    const MotionVector centres = lane() % 16 < kTurns ? matcher.centre(minimum(own, last)) : MotionVector{};
    MatchSums kept{};
#pragma unroll 1
    for (int turn = 0; turn < kTurns && start + step * turn <= last; ++turn) {
      const int index = first + step * turn;
      const MatchSums sums = matcher.match(minimum(index, last), shuffle(centres, (lane() & 16) + turn),
                                           index <= last, aligners[warp()]);
      kept = select(lane() % 16 == turn, sums, kept);
    }
    simt::sync_warp();
    if (finishes) matcher.finish(own, kept);
  }
};

}  // namespace

void match_references(const Launch<LookAheadJob>& frames) {
  launch(MatchCoarse{}, &StageTimes::cost_us, frames);
  launch(FindCentres{}, &StageTimes::cost_us, frames);
  launch(MatchMacroblocks{}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
