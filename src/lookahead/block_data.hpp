#pragma once

// What the look-ahead knows of a macroblock. It comes from source pictures alone, so it waits for no
// encoding.

#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/base/integers.hpp"
#include "src/lookahead/motion_vector.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

/// A macroblock's match with the nearest reference of each list.
struct alignas(16) LookAheadBlock {
  static constexpr std::uint16_t kNoMatch = 0xffff;

  MotionVector whole[2];
  MotionVector quadrants[2][4];
  std::uint8_t lists : 2;        ///< Has a bit for each list that the best prediction uses.
  std::uint8_t layer : 6;        ///< Its picture's.
  std::uint8_t unpredicted;      ///< That prediction's cost, in 256ths of the intra cost.
  std::uint8_t inherited_q8[2];  ///< The share of each reference's error that the macroblock takes over.
  // The mean luma of the macroblock and of its match in list 0, from which fades are found.
  std::uint16_t mean_q4;
  std::uint16_t reference_mean_q4;  ///< `kNoMatch` if the match shows another texture.
};
static_assert(sizeof(LookAheadBlock) == 48);

/// How many times a macroblock's error is seen again in the pictures that predict from it.
struct PropagateCost {
  ShareQ8 from_before;  ///< Counts the B pictures before it.
  ShareQ8 from_after;   ///< Counts the B pictures after it.
  ShareQ8 carried;      ///< Counts the next anchor alone, and not what that passes on in turn.
};
static_assert(sizeof(PropagateCost) == 12);

/// The RD costs of a macroblock's predictions.
struct MatchCosts {
  int intra;
  int single[2];  ///< From each list alone.
  int both;       ///< From a mix of the two lists, or `INT32_MAX` if there is only one.

  [[nodiscard]] constexpr int least_inter() const { return minimum(minimum(single[0], single[1]), both); }
};

/// A macroblock's match as the public `LookAhead` gives it. The encoder keeps only the ratio of the costs.
constexpr MacroblockAnalysis reported_match(MotionVector vector, int inter_cost, int intra_cost) {
  return {static_cast<std::int16_t>(vector.x()), static_cast<std::int16_t>(vector.y()),
          static_cast<std::uint32_t>(inter_cost), static_cast<std::uint32_t>(intra_cost)};
}

}  // namespace vpipe
