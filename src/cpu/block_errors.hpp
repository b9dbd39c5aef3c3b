#pragma once

// The exhaustive search and the intra cost, for the block search and the public `Stages` alike. They are the
// twins of gpu/warp/block_errors.cuh.

#include <algorithm>
#include <array>
#include <cstdint>

#include "src/cpu/stages.hpp"

namespace vpipe::cpu {

/// A square of at most `kMostSide` samples a side, widened so that loops over it vectorise. Samples outside
/// the plane repeat its edge.
template <int kMostSide>
struct Patch {
  std::array<std::array<std::int16_t, kMostSide>, kMostSide> rows;

  Patch(const Visible& from, int x0, int y0, int side = kMostSide) {
    const bool inside = x0 >= 0 && x0 + side <= from.width;
    for (int y = 0; y < side; ++y) {
      const Sample* row = from.row(y0 + y);
      if (inside) std::copy_n(row + x0, side, rows[y].begin());
      for (int x = 0; x < side && !inside; ++x) rows[y][x] = row[std::clamp(x0 + x, 0, from.width - 1)];
    }
  }
};

/// The squared error between `kSide` x `kSide` samples of `a(x, y)` and `b(x, y)`.
template <int kSide, class A, class B>
int squared_error(A a, B b) {
  int sum = 0;
  for (int y = 0; y < kSide; ++y) {
#pragma GCC unroll 1  // GCC would otherwise unroll it first, and then fail to vectorise it.
    for (int x = 0; x < kSide; ++x) {
      const auto difference = static_cast<std::int16_t>(a(x, y) - b(x, y));
      sum += difference * difference;
    }
  }
  return sum;
}

template <int kSide, class Predict>
int error_against(const Patch<kSide>& block, Predict predict) {
  return squared_error<kSide>([&](int x, int y) { return block.rows[y][x]; }, predict);
}

/// What a vector costs beside its error. Of two vectors with equal sums, the lower `tie_break` wins.
struct VectorPrice {
  std::uint32_t cost = 0;
  int tie_break = 0;

  bool operator<(const VectorPrice& other) const {
    return cost != other.cost ? cost < other.cost : tie_break < other.tie_break;
  }
};

struct Match {
  Displacement vector{};
  std::uint32_t error = kNoReference;
  VectorPrice total{kNoReference};  ///< The vector's price, with the error added.
};

/// Tries every vector within `range` of `centre` for the block at (x0, y0), in raster order. A vector
/// replaces `best` only if it is cheaper, where `price_of(x, y)` gives its `VectorPrice`.
template <int kMostRange, int kSide, class PriceOf>
void search(const Patch<kSide>& block, const Visible& reference, int x0, int y0, Displacement centre,
            int range, PriceOf price_of, Match& best) {
  const int left = centre.x - range;
  const int top = centre.y - range;
  const Patch<kSide + 2 * kMostRange> window(reference, x0 + left, y0 + top, kSide + 2 * range);
  for (int j = 0; j <= 2 * range; ++j) {
    for (int i = 0; i <= 2 * range; ++i) {
      VectorPrice total = price_of(left + i, top + j);
      if (total.cost > best.total.cost) continue;
      const std::uint32_t error =
          error_against(block, [&](int x, int y) { return window.rows[j + y][i + x]; });
      total.cost += error;
      if (total < best.total) best = {Displacement::of(left + i, top + j), error, total};
    }
  }
}

/// The least `cost(prediction)` of the block at (x0, y0), among the predictions from its rounded mean, from
/// the row above it and from the column to its left.
template <int kSide, class Cost>
int least_intra_cost(const Patch<kSide>& block, const Visible& from, int x0, int y0, Cost cost) {
  const Patch<kSide + 1> framed(from, x0 - 1, y0 - 1);
  int sum = kSide * kSide / 2;
  for (const auto& row : block.rows) {
    for (const int sample : row) sum += sample;
  }
  int least = cost([mean = sum / (kSide * kSide)](int, int) { return mean; });
  if (y0 > 0) least = std::min(least, cost([&](int x, int) { return framed.rows[0][x + 1]; }));
  if (x0 > 0) least = std::min(least, cost([&](int, int y) { return framed.rows[y + 1][0]; }));
  return least;
}

/// The least squared error of those three predictions.
template <int kSide>
std::uint32_t intra_error(const Patch<kSide>& block, const Visible& from, int x0, int y0) {
  return least_intra_cost(block, from, x0, y0, [&](auto predict) { return error_against(block, predict); });
}

}  // namespace vpipe::cpu
