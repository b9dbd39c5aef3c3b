#pragma once

// A small search by squared error. A warp takes an 8x8 block, and its lanes share out the vectors.

#include "gpu/warp/block_errors.cuh"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"
#include "src/image/block_costs.hpp"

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

  /// Loads every `kStep`th row of one column of words, for a block that is displaced to (x, y).
  template <int kStep>
  VPIPE_DEVICE void load(const Image& image, int x, int y, int column, int first_row) {
    const ClampedColumns columns(image, x - kRadius + 4 * column);
#pragma unroll
    for (int i = 0; i < kSide; i += kStep) {
      const Word word = columns.row(y - kRadius + first_row + i);
      if (first_row + i < kSide) rows[first_row + i][column] = word;
    }
  }
};

struct Match {
  Displacement vector;
  int error;
};

/// A lane's best position so far. Positions are numbered by window, row and column.
template <int kRadius>
struct BestPosition {
  static constexpr int kSide = Window<kRadius>::kPositions;

  int cost = kMaxCost;
  int index = 0;

  static constexpr int penalty(int offset) { return kLengthPenalty * absolute(offset); }

  /// Tries `kRows` positions down a column of window `number`, which is round `centre`.
  template <int kRows>
  VPIPE_DEVICE void try_column(const SearchBlock& block, const Window<kRadius>* windows, int number,
                               Displacement centre, int column, int first_row) {
    int errors[kRows] = {};
    const Window<kRadius>& window = windows[number];
    add_column_errors(
        block.rows, [&](int row) { return &window.rows[first_row + row][column >> 2]; }, column, errors);
    int key = INT32_MAX;  // A key holds a cost above four bits for the row, so one minimum finds both.
#pragma unroll
    for (int y = 0; y < kRows; ++y)
      key = minimum(key, 16 * (errors[y] + penalty(centre.y + first_row + y - kRadius)) + y);
    const int own_cost = (key >> 4) + penalty(centre.x + column - kRadius);
    const int own_index = (number * kSide + first_row + (key & 15)) * kSide + column;
    if (own_cost < cost || (own_cost == cost && own_index < index)) *this = {own_cost, own_index};
  }

  /// Tries `kColumns` whole columns, counted across the windows, in as many parts as there are
  /// lanes for.
  template <int kColumns, class Centre>
  VPIPE_DEVICE void try_columns(const SearchBlock& block, const Window<kRadius>* windows, Centre centre) {
    constexpr int kMostRows = 13;  // Each takes a register.
    constexpr int kParts = maximum(32 / kColumns, divide_up(kSide, kMostRows));
    constexpr int kRows = divide_up(kSide, kParts);
#pragma unroll 1
    for (int task = lane(); task < kColumns * kParts; task += 32) {
      const int across = task % kColumns;
      try_column<kRows>(block, windows, across / kSide, centre(across / kSide), across % kSide,
                        minimum(task / kColumns * kRows, kSide - kRows));
    }
  }

  /// Warp-wide. Gives the best position that any lane has found.
  template <class Centre>
  VPIPE_DEVICE Match match(Centre centre) const {
    const int least = static_cast<int>(simt::warp_min(cost));
    const unsigned best = simt::warp_min(cost == least ? index : kMaxCost);
    const Displacement from = centre(best / (kSide * kSide));
    const int dx = from.x + static_cast<int>(best % kSide) - kRadius;
    const int dy = from.y + static_cast<int>(best / kSide % kSide) - kRadius;
    return {Displacement::of(dx, dy), least - penalty(dx) - penalty(dy)};
  }
};

/// Warp-wide. Finds the best vector in `kCount` windows, of which window `i` lies round `centre(i)`. Of equal
/// costs, it takes the first by window, row and column.
template <int kRadius, int kCount, class Centre>
VPIPE_DEVICE Match search(const SearchBlock& block, const Image& previous, int x, int y,
                          Window<kRadius> (&windows)[kCount], Centre centre) {
  constexpr int kColumns = kCount * Window<kRadius>::kPositions;
  constexpr int kWords = Window<kRadius>::kWords;
  constexpr int kTeams = 32 / (kCount * kWords);  // A lane loads one column of words, in every so many rows.
  if (const int team = lane() / (kCount * kWords); team < kTeams) {
    const int window = lane() / kWords % kCount;
    windows[window].template load<kTeams>(previous, x + centre(window).x, y + centre(window).y,
                                          lane() % kWords, team);
  }
  simt::sync_warp();
  BestPosition<kRadius> best;
  best.template try_columns<kColumns>(block, windows, centre);
  return best.match(centre);
}

}  // namespace vpipe::gpu
