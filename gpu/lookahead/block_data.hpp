#pragma once

// What the look-ahead knows of a macroblock. It comes from source pictures alone, so it waits for no
// encoding.

#include <cstdint>

#include "gpu/warp/motion_vector.hpp"

namespace vpipe::gpu {

/// Its match with the nearest reference of each list. Shares are in 256ths.
struct alignas(16) LookAheadBlock {
  static constexpr std::uint16_t kNoMatch = 0xffff;

  MotionVector whole[2];
  MotionVector quadrants[2][4];
  std::uint8_t lists;         ///< A bit for each that its best prediction uses.
  std::uint8_t unpredicted;   ///< That prediction's cost, as a share of the intra cost.
  std::uint8_t inherited[2];  ///< The share of each reference's error that it takes over.
  // Luma in sixteenths of a level, for finding fades.
  std::uint16_t mean;
  std::uint16_t reference_mean;  ///< In list 0; `kNoMatch` if the texture there is another.
};
static_assert(sizeof(LookAheadBlock) == 48);

/// How many times its error is seen again in other pictures, in 256ths.
struct PropagateCost {
  int from_before;  ///< In the B pictures before it,
  int from_after;   ///< and after it.
  int carried;      ///< In the next anchor, which passes it on in turn.
};
static_assert(sizeof(PropagateCost) == 12);

}  // namespace vpipe::gpu
