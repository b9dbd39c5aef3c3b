#pragma once

// The constants behind an intra macroblock's plan. None can make a stream wrong.

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

// A plan does not know the neighbours that Intra 4x4 and 8x8 will have. It corrects each cost by a share, and
// adds bits for the header.
inline constexpr ShareQ8 kPlanned4x4Share = 264;
inline constexpr ShareQ8 kPlanned8x8Share = 248;
inline constexpr BitsQ2 kPlanned4x4Bits = 120;
inline constexpr BitsQ2 kPlanned8x8Bits = 16;
// What a plan expects a block's mode to take if it is the predicted one, and if it is not.
inline constexpr BitsQ2 kPlannedPredictedBits = 4;
inline constexpr BitsQ2 kPlannedOtherBits = 16;
// The same, when a block's trials are compared.
inline constexpr BitsQ2 kTrialPredictedBits = 2;
inline constexpr BitsQ2 kTrialOtherBits = 18;
/// The predicted mode takes the last place on a shortlist if it seems to cost at most this much more.
inline constexpr BitsQ2 kFollowBits = 40;
/// What the modes of Intra 16x16 and the chroma take in a trial, as a share of `WholePrediction::bits_q2`.
inline constexpr ShareQ8 kWholeModeShare = 200;
// A size is not tried where the larger ones cost less than this many bits. Higher floors are faster.
inline constexpr BitsQ2 kLeast8x8Bits = 160;
inline constexpr BitsQ2 kLeast4x4Bits = 600;

}  // namespace vpipe::gpu::h264
