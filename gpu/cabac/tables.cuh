#pragma once

// The probability tables that H.264 and HEVC share. The numbers of tables and clauses in this folder are
// H.264's.

#include <cstdint>

#include "gpu/platform/simt.cuh"

namespace vpipe::gpu {

// clang-format off
/// Table 9-44: rangeTabLPS by pStateIdx, with a byte for each qCodIRangeIdx from the lowest.
VPIPE_TABLE std::uint32_t kLpsRanges[64] = {
    0xf0d0b080, 0xe3c5a780, 0xd8bb9e80, 0xcdb2967b, 0xc3a98e74, 0xb9a0876f, 0xaf988069, 0xa6907a64,
    0x9e89745f, 0x96826e5a, 0x8e7b6855, 0x87756351, 0x806f5e4d, 0x7a695949, 0x74645545, 0x6e5f5042,
    0x685a4c3e, 0x6356483b, 0x5e514538, 0x594d4135, 0x55493e33, 0x50453b30, 0x4c42382e, 0x483f352b,
    0x453b3229, 0x41383027, 0x3e362d25, 0x3b332b23, 0x38302921, 0x352e2720, 0x322b251e, 0x3029231d,
    0x2d27211b, 0x2b251f1a, 0x29231e18, 0x27211c17, 0x25201b16, 0x231e1a15, 0x211d1814, 0x1f1b1713,
    0x1e1a1612, 0x1c191511, 0x1b171410, 0x1916130f, 0x1815120e, 0x1714110e, 0x1613100d, 0x15120f0c,
    0x14110e0c, 0x13100e0b, 0x120f0d0b, 0x110f0c0a, 0x100e0c0a, 0x0f0d0b09, 0x0e0c0b09, 0x0e0c0a08,
    0x0d0b0908, 0x0c0b0907, 0x0c0a0907, 0x0b0a0807, 0x0b090806, 0x0a090706, 0x09080706, 0x02020202,
};

/// Table 9-45: transIdxLPS.
constexpr int state_after_lps(int state) {
  constexpr std::uint8_t kStates[64] = {
      0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12, 13, 13, 15, 15, 16, 16,
      18, 18, 19, 19, 21, 21, 22, 22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30,
      31, 32, 32, 33, 33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38, 63};
  return kStates[state];
}
// clang-format on

}  // namespace vpipe::gpu
