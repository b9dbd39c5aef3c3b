#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "src/cpu/stages.hpp"

namespace vpipe::cpu {

/// A square of at most `kMostSide` samples a side, widened so that loops over it vectorise. Those outside the
/// plane repeat its edge.
template <int kMostSide>
struct Patch {
  std::array<std::array<std::int16_t, kMostSide>, kMostSide> rows;

  Patch(const Visible& from, int x0, int y0, int side = kMostSide) {
    const bool inside = x0 >= 0 && x0 + side <= from.width;
    for (int y = 0; y < side; ++y) {
      const std::uint8_t* row = from.row(y0 + y);
      if (inside) std::copy_n(row + x0, side, rows[y].begin());
      for (int x = 0; x < side && !inside; ++x) rows[y][x] = row[std::clamp(x0 + x, 0, from.width - 1)];
    }
  }
};

/// Between `kSide` x `kSide` samples of `a(x, y)` and `b(x, y)`.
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

/// The least `cost(prediction)` of the block at (x0, y0): from its mean, the row above or the column to its
/// left.
template <int kSide, class Cost>
int intra_cost(const Patch<kSide>& block, const Visible& from, int x0, int y0, Cost cost) {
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

}  // namespace vpipe::cpu
