#pragma once

// The constants behind an intra macroblock's plan. None can make a stream wrong.

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

// What a plan adds for Intra 4x4 and 8x8 beyond their modes, against Intra 16x16.
inline constexpr BitsQ2 kPlanned4x4Bits = 64;
inline constexpr BitsQ2 kPlanned8x8Bits = 16;
// A size is not tried where the larger ones cost less than this many bits. Higher floors are faster.
inline constexpr BitsQ2 kLeast8x8Bits = 32;
inline constexpr BitsQ2 kLeast4x4Bits = 128;

}  // namespace vpipe::gpu::h264
