#pragma once

// Finding vectors that no neighbour has: all whole samples nearby, then a descent to quarter samples.

#include "h264/candidates.cuh"

namespace vpipe::gpu {

/// A start for the whole macroblock, and one for this lane's quadrant.
struct Starts {
  MotionVector whole;
  MotionVector quadrant;
};

/// The squared error at 8x8 whole-sample vectors, two to a lane. This struct is its shared memory.
struct IntegerSearch {
  static constexpr int kReach = 4;
  static constexpr int kSide = 16 + 2 * kReach;

  Words4 source[16];
  Word window[kSide][kSide / 4 + 1];  // The last column only staggers the banks.

  VPIPE_DEVICE void load(const Matcher& matcher, const Image& reference, int x, int y) {
    const int block = lane() % 16;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (half_warp() == 0)
        source[4 * block_row(block) + i].word[block_column(block)] = matcher.source.rows[i];
    }
    const int column = minimum(lane() % 8, kSide / 4);
    const ClampedColumns columns(reference, x + 4 * column);
#pragma unroll
    for (int i = 0; i < kSide; i += 4) {
      const Word word = columns.row(y + i + lane() / 8);
      if (column < kSide / 4) window[i + lane() / 8][column] = word;
    }
    simt::sync_warp();
  }

  VPIPE_DEVICE void add_errors(int column, int row, int (&errors)[4]) const {
#pragma unroll
    for (int y = 0; y < 16; ++y) {
      const Words4 samples = source[y];
      const Word* words = &window[row + y][column / 4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        int& error = errors[y / 8 * 2 + i / 2];
        error = simt::add_squared_error(samples.word[i],
                                        simt::funnel_right(words[i], words[i + 1], 8 * column), error);
      }
    }
  }

  VPIPE_DEVICE Starts run(const Matcher& matcher, const Image& reference, const Site& site,
                          MotionVector centre, MotionVector predicted) {
    const int left = ((centre.x() + 2) >> 2) - kReach;
    const int top = ((centre.y() + 2) >> 2) - kReach;
    load(matcher, reference, 16 * site.x + left, 16 * site.y + top);
    const auto vector_at = [&](int position) {
      return matcher.legal(4 * (left + position % 8), 4 * (top + position / 8));
    };
    // A key is a cost over a position; four for the quadrants, and one for the whole.
    std::uint32_t keys[5] = {~0U, ~0U, ~0U, ~0U, ~0U};
#pragma unroll 1
    for (int position = lane(); position < 64; position += 32) {
      int errors[4] = {};
      add_errors(position % 8, position / 8, errors);
      const int price = matcher.model.price(vector_quarters(vector_at(position), predicted)) >> 4;
#pragma unroll
      for (int i = 0; i < 5; ++i) {
        keys[i] = std::min(
            keys[i], static_cast<std::uint32_t>(sum_of(errors, i < 4 ? 1 << i : 15) + price) << 6 | position);
      }
    }
    std::uint32_t own = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t best = simt::warp_min(keys[i]);
      if (i == lane_quadrant()) own = best;
    }
    return {vector_at(simt::warp_min(keys[4]) & 63), vector_at(own & 63)};
  }
};

/// Walks downhill from the better of the two half-warps' `start`s: one vector for the `whole` macroblock, or
/// one for each quadrant. Each step tries both directions along one axis.
VPIPE_DEVICE MotionVector descend(const Matcher& matcher, MotionVector start, MotionVector predicted,
                                  bool whole) {
  struct Point {
    MotionVector vector;
    int cost;
  };
  constexpr int kHalfPelSteps = 2;
  constexpr int kLeastSteps = 4;
  Point best{start, INT32_MAX};
  bool moved = true;
#pragma unroll 1
  for (int step = -1; step < kMostDescentSteps; ++step) {
    const int distance = step < 0 ? 0 : (step < kHalfPelSteps ? 2 : 1) * (2 * half_warp() - 1);
    const bool vertical = step % 2 != 0;
    Point own{matcher.legal(best.vector.x() + (vertical ? 0 : distance),
                            best.vector.y() + (vertical ? distance : 0)),
              0};
    own.cost = matcher.score(own.vector).cost;
    if (whole) own.cost = simt::group_sum<16, 4>(own.cost);
    own.cost += matcher.model.price(vector_quarters(own.vector, predicted));
    const Point other = shuffle(own, lane() ^ 16);
    const Point better =
        select(other.cost < own.cost + half_warp(), other, own);  // The lower half wins a tie.
    const bool moves = better.cost < best.cost;
    if (moves) best = better;
    if (step >= kLeastSteps - 1 && !any(moves || moved)) break;
    moved = moves;
  }
  return best.vector;
}

/// Adds the best vectors near those that `candidates` has, unless they are good enough already.
VPIPE_DEVICE void explore(const PictureJob& job, const Site& site, const Matcher& matcher,
                          MotionVector predicted, IntegerSearch& integer_search, Candidates& candidates) {
  const Candidate own = candidates.own();
  const int price = matcher.model.price(vector_quarters(own.vector, predicted));
  const Cheapest best = cheapest(sum_of(own.quadrants) + price);
  if (best.cost < matcher.model.price(kSearchFloorQuarters)) return;
  Starts known{candidates[best.lane].vector, {}};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int index = cheapest(own.quadrants[i] + price).lane;
    if (i == lane_quadrant()) known.quadrant = candidates[index].vector;
  }
  const Starts found = integer_search.run(matcher, job.reference.luma, site, known.whole, predicted);
  const Starts starts = select(half_warp() == 0, known, found);
  const bool splits = best.cost >= matcher.model.price(kSplitFloorQuarters);
  MotionVector results = MotionVector::intra();
#pragma unroll 1
  for (int split = 0; split <= (splits ? 1 : 0); ++split) {
    const MotionVector result =
        descend(matcher, select(split == 0, starts.whole, starts.quadrant), predicted, split == 0);
    if (half_warp() == split) results = result;
  }
  candidates.add(results, matcher);
}

}  // namespace vpipe::gpu
