#pragma once

// How a look-ahead finds its QP offsets, on host and device alike. A macroblock that the frame before
// predicts well takes over that frame's error, so there the error is seen more than once, and is worth more
// bits. Shares are in 256ths, and all is in integers.

#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/image/geometry.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

/// Added to both costs, so that the share of a flat macroblock is not noise.
inline constexpr int kCostFloor = 512;
/// The most of its reference's error that a macroblock takes over.
inline constexpr int kMostTakenOver = 250;

/// Of a frame's macroblocks.
struct CostTotals {
  std::uint64_t inter = 0;
  std::uint64_t intra = 0;

  static constexpr CostTotals of(const MacroblockAnalysis& block) {
    return {block.inter_cost < block.intra_cost ? block.inter_cost : block.intra_cost, block.intra_cost};
  }
  constexpr CostTotals operator+(const CostTotals& other) const {
    return {inter + other.inter, intra + other.intra};
  }
};

/// The frames that a look-ahead holds, in a ring.
struct MeasuredFrames {
  Geometry size;
  int slots;
  MacroblockAnalysis* all_macroblocks;
  int* all_inflows;

  [[nodiscard]] constexpr MacroblockAnalysis* macroblocks(int slot) const {
    return all_macroblocks + slot * size.macroblocks();
  }
  /// For each macroblock of the frame before: the share of its error that this frame takes over.
  [[nodiscard]] constexpr int* inflows(int slot) const { return all_inflows + slot * size.macroblocks(); }

  /// Calls `visit(column, row, share)` for the four macroblocks under one at (x, y) in quarter samples.
  template <class Visit>
  static constexpr void overlap(int x, int y, Visit visit) {
    const int right = x >> 2 & 15;
    const int below = y >> 2 & 15;
    for (int i = 0; i < 4; ++i)
      visit((x >> 6) + i % 2, (y >> 6) + i / 2,
            (i % 2 == 0 ? 16 - right : right) * (i / 2 == 0 ? 16 - below : below));
  }

  /// The macroblock in that column and row, or the nearest.
  [[nodiscard]] constexpr int nearest(int column, int row) const {
    const auto within = [](int value, int count) {
      return value < 0 ? 0 : value < count ? value : count - 1;
    };
    return within(row, size.mb_height) * size.mb_width + within(column, size.mb_width);
  }

  /// Calls `add(inflow, share)` for what one macroblock takes over.
  template <class Add>
  constexpr void spread(int slot, int index, Add add) const {
    const MacroblockAnalysis block = macroblocks(slot)[index];
    if (block.inter_cost >= block.intra_cost) return;
    const auto share = static_cast<int>(kMostTakenOver * (block.intra_cost - block.inter_cost) /
                                        (block.intra_cost + kCostFloor));
    overlap(64 * (index % size.mb_width) + block.quarters_x + 2,
            64 * (index / size.mb_width) + block.quarters_y + 2, [&](int column, int row, int part) {
              if (part != 0 && column >= 0 && column < size.mb_width && row >= 0 && row < size.mb_height)
                add(&inflows(slot)[row * size.mb_width + column], (share * part + 128) >> 8);
            });
  }

  /// How many times a macroblock's error is seen, in 256ths: it is followed through `later` frames.
  [[nodiscard]] constexpr int worth(int slot, int index, int later) const {
    constexpr int kWhole = 1 << 12;
    int x = 64 * (index % size.mb_width) + 2;
    int y = 64 * (index / size.mb_width) + 2;
    int share = kWhole;  // Of the error that has come this far.
    int seen = share;
    for (int i = 0; i < later && share != 0; ++i) {
      slot = slot + 1 == slots ? 0 : slot + 1;
      int inflow = 0;
      overlap(x, y,
              [&](int column, int row, int part) { inflow += part * inflows(slot)[nearest(column, row)]; });
      share = share * (inflow >> 8) >> 8;
      if (share > 4 * kWhole) share = 4 * kWhole;
      seen += share;
      const MacroblockAnalysis& next = macroblocks(slot)[nearest((x + 30) >> 6, (y + 30) >> 6)];
      x -= next.quarters_x;
      y -= next.quarters_y;
    }
    return seen >> 4;
  }
};

/// `strength` is in 256ths, and the result a whole number of them.
constexpr float qp_offset(int worth, int strength) {
  return static_cast<float>(-(strength * (log2_in_256ths(worth) - 256 * 8) >> 8)) / 256;
}

constexpr int in_256ths(double strength) {
  return (static_cast<int>(512 * strength) + 1) / 2;
}

}  // namespace vpipe
