#pragma once

// The sum-of-squares match. A warp takes an 8x8 block, and its lanes share out the vectors.

#include "common/samples.cuh"
#include "common/warp.cuh"
#include "stage_definitions.hpp"

namespace vpipe::gpu {

struct SearchBlock {
  Word rows[kSearchBlock][2];

  /// Warp-wide.
  VPIPE_DEVICE SearchBlock(const Image& image, int x, int y) {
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

  VPIPE_DEVICE int error(const SearchBlock& block, int column, int row) const {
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
VPIPE_DEVICE Match search(const SearchBlock& block, const Image& previous, int x, int y,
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
    best = {Displacement::of(dx, dy), error};
    best_cost = cost;
    best_index = index;
  }
  const bool tied = best_cost == cheapest(best_cost).cost;
  return shuffle(best, cheapest(tied ? best_index : kMaxCost).lane);
}

/// Centre `i`, 0 to 3, of a macroblock's search at half size: the vector of a quarter-size block near it.
VPIPE_DEVICE Displacement parent_vector(const Displacement* coarse, const Geometry& size, int mb_x, int mb_y,
                                        int i) {
  const int columns = divide_up(size.mb_width, 2);
  const int row = parent_block(mb_y, i >= 2, divide_up(size.mb_height, 2));
  const Displacement parent = coarse[row * columns + parent_block(mb_x, i % 2 != 0, columns)];
  return Displacement::of(2 * parent.x, 2 * parent.y);
}

}  // namespace vpipe::gpu
