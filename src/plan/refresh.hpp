#pragma once

// Intra refresh, as one picture sees it. An area is clean if it is exact in a decoder that joined when the
// band set out. The band is whole rows of macroblocks and moves down, so intra prediction, which looks left
// and up, only ever sees what is clean.

#include "src/base/fixed_point.hpp"
#include "src/plan/coding_tools.hpp"

namespace vpipe {

/// Positions are in rows of macroblocks. If all members are 0, the picture has no intra refresh.
struct Refresh {
  /// 8.7.2: the lines of a reference's last clean row that deblocking mixes with the dirty row below. Chroma
  /// has only one such line and a shorter interpolation filter, so what holds for luma holds for it.
  static constexpr int kDeblockedLines = 3;
  /// 8.4.2.2.1: the lines below a block that the 6-tap filter reads.
  static constexpr int kFilterLines = 3;

  // The band's rows. The rows above it are clean, and must stay so.
  int first = 0;
  int end = 0;
  int wrapped = 0;  ///< A band that passes the picture's end goes on from the top, for this many rows.
  int clean[kMaxListSize]{};  ///< How many rows of each reference are clean, from the top.
  QpQ8 qp_offset = 0;         ///< It is added to the QP of the rows that the band `settles`.

  /// Whether this picture is the last of its crossing to code a row as intra. The band's last row is coded
  /// again, as the row above the next band.
  [[nodiscard]] constexpr bool settles(int row, int rows) const {
    return (row + 1 >= first && (row + 1 < end || end == rows)) || row + 1 < wrapped;
  }

  /// By how many whole lines a quadrant above the band may look down.
  [[nodiscard]] constexpr int slack(int row, int quadrant, int reference) const {
    return 16 * (clean[reference] - row) - kDeblockedLines - (quadrant < 2 ? 8 : 16);
  }

  /// Whether a quadrant may be predicted from `y` quarter samples further down in `reference`.
  [[nodiscard]] constexpr bool allows(int row, int quadrant, int y, int reference) const {
    if (row >= end) return true;
    if (row >= first || row < wrapped || clean[reference] == 0) return false;
    return (y >> 2) + ((y & 3) != 0 ? kFilterLines : 0) <= slack(row, quadrant, reference);
  }

  /// Limits a vertical vector to what a whole macroblock above the band may have in the first reference.
  [[nodiscard]] constexpr int limited(int row, int y) const {
    return row < first && y > 4 * slack(row, 3, 0) ? 4 * slack(row, 3, 0) : y;
  }

  /// Whether a row is in the band, or so close above it that it may have no vector worth taking.
  [[nodiscard]] constexpr bool is_near_band(int row) const { return !allows(row, 3, 4 * 16, 0); }
};

}  // namespace vpipe
