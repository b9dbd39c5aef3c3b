// Matches each macroblock with its nearest references, which may be many frames away. The block search's
// vectors, chained from frame to frame, say where to look.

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

struct Workspace {
  Window<kFineRadius> windows[kFineCentres];
  Displacement centres[kFineCentres];
  Aligner aligner;
};

/// Where the aligner is to look, in samples. A distant reference takes a search at half size to find that.
VPIPE_DEVICE Displacement find_centre(const LookAheadJob& job, int list, const MbPosition& pos,
                                      Workspace& work) {
  const FrameRing& frames = job.frames;
  const int x = kSearchBlock * pos.x;
  const int y = kSearchBlock * pos.y;
  const Displacement chained = chain(frames, job.offsets[list], 2 * x + 8, 2 * y + 8);
  if (!needs_search(job, list)) return chained;
  if (lane() < kFineCentres) {
    work.centres[lane()] = lane() == 4
                               ? Displacement::of(chained.x / 2, chained.y / 2)
                               : parent_vector(frames.coarse(list), frames.size, pos.x, pos.y, lane());
  }
  simt::sync_warp();
  const Match match =
      search(SearchBlock(frames.pyramid(0).half, x, y), frames.pyramid(job.offsets[list]).half, x, y,
             work.windows, [&](int i) { return work.centres[i]; });
  simt::sync_warp();
  return Displacement::of(2 * match.vector.x, 2 * match.vector.y);
}

/// Prices the predictions, and fills in what MB-tree takes from their costs.
VPIPE_DEVICE MatchCosts price(const LookAheadJob& job, const MbPosition& pos, const Block& source,
                              const Block& prediction, LookAheadBlock& ahead) {
  const CostModel model(clamp(job.qp + kMatchQpOffset, 0, kMaxQp), 256);
  const Image luma = job.frames.source(0).luma;
  const int mix_q6 = job.lists() == 2 ? later_weight_q6(job.offsets[0], job.offsets[1]) : 0;
  const MatchCosts costs = job.lists() == 2 ? price_match(source, prediction, mix_q6, luma, pos, model)
                                            : price_two_macroblocks(source, prediction, luma, pos, model);
  set_inheritance(
      costs, mix_q6, model, [](int value) { return highest_bit(value); }, ahead);
  return costs;
}

/// Fills in the means. A match counts only if, apart from its brightness, it explains half of the texture.
VPIPE_DEVICE void compare_brightness(const Block& source, const Block& prediction, LookAheadBlock& ahead) {
  const int own = simt::group_sum<16>(sum_of_samples(source)) >> 4;
  const int other = simt::group_sum<16>(sum_of_samples(prediction)) >> 4;
  const Word mean = repeat(own >> 4);
  const int texture = simt::group_sum<16>(squared_error_cost(source, {{mean, mean, mean, mean}}) >> 4);
  const int difference =
      simt::group_sum<16>(squared_error_cost(source, prediction) >> 4) - (own - other) * (own - other);
  ahead.mean_q4 = own;
  ahead.reference_mean_q4 = 2 * difference <= texture ? other : LookAheadBlock::kNoMatch;
}

/// Each half of a warp makes one match. In a B picture the halves take the two lists of one macroblock, and
/// otherwise they take two macroblocks.
///
/// With `kReports` it also writes `LookAheadJob::report`. That is a second instance of the kernel, so that
/// the encoder's needs no registers for it.
template <bool kReports>
struct MatchMacroblocks {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 6;
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int macroblocks_in_warp(const LookAheadJob& job) { return job.lists() == 2 ? 1 : 2; }

  static constexpr int blocks(const LookAheadJob& job) {
    if (job.is_inferred()) return 0;
    return divide_up(job.frames.size.macroblocks(), kWarpsPerBlock * macroblocks_in_warp(job));
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& shared) const {
    const FrameRing& frames = job.frames;
    const int last = frames.size.macroblocks() - 1;
    const int first = (block * kWarpsPerBlock + uniform_warp()) * macroblocks_in_warp(job);
    if (first > last) return;
    const auto list_of = [&](int half) { return job.lists() == 2 ? half : 0; };
    // A half that is past the last macroblock repeats it, since the calls are warp-wide.
    const auto position_of = [&](int half) {
      return MbPosition::at(minimum(first + half - list_of(half), last), frames.size);
    };
    const MbPosition pos = position_of(half_warp());
    const bool writes = lane() == 16 * (pos.index - first);
    if (writes) frames.propagate_costs(0)[pos.index] = {};

    LookAheadBlock ahead{};
    ahead.layer = job.layer;
    if (job.lists() == 0) {
      if constexpr (kReports) {
        const Block source = BlockPlace(lane() % 16).load(frames.source(0), pos);
        const int intra = price(job, pos, source, source, ahead).intra;
        if (writes) job.report[pos.index] = reported_match({}, intra, intra);
      }
      return;
    }

    Displacement centre{};
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      const Displacement found = find_centre(job, list_of(half), position_of(half), shared[warp()]);
      if (half == half_warp()) centre = found;
    }
    const Block source = BlockPlace(lane() % 16).load(frames.source(0), pos);
    const Alignment aligned = shared[warp()].aligner.run(
        source, frames.source(job.offsets[list_of(half_warp())]).luma, pos, centre);
#pragma unroll
    for (int list = 0; list < 2; ++list) {
      const int half = job.lists() == 2 ? list : half_warp();
      ahead.whole[list] = shuffle(aligned.whole, 16 * half);
#pragma unroll
      for (int i = 0; i < 4; ++i) ahead.quadrants[list][i] = shuffle(aligned.quadrant, 16 * half + 4 * i);
    }
    const MatchCosts costs = price(job, pos, source, aligned.prediction, ahead);
    if (kReports && writes)
      job.report[pos.index] = reported_match(ahead.whole[0], costs.single[0], costs.intra);
    if (job.brightness != nullptr) compare_brightness(source, aligned.prediction, ahead);
    if (writes) frames.look_ahead_blocks(0)[pos.index] = ahead;
  }
};

}  // namespace

void match_references(const Launch<LookAheadJob>& frames) {
  launch(MatchCoarse{}, &StageTimes::cost_us, frames);
  if (frames.count > 0 && frames.begin()->report != nullptr) {
    launch(MatchMacroblocks<true>{}, &StageTimes::cost_us, frames);
  } else {
    launch(MatchMacroblocks<false>{}, &StageTimes::cost_us, frames);
  }
}

}  // namespace vpipe::gpu
