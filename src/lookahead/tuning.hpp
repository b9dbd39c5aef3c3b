#pragma once

// The look-ahead's constants.

#include "src/base/fixed_point.hpp"

namespace vpipe {

/// Matches are priced this many whole QPs from the picture's own QP. At a lower QP noise counts for more, so
/// MB-tree takes less to be inherited.
inline constexpr int kMatchQpOffset = -12;
/// B-adapt prices its matches this many whole QPs from the stream's QP.
inline constexpr int kBAdaptQpOffset = -6;
/// This is added to the intra cost, so that the share which a flat macroblock inherits is not noise.
inline constexpr BitsQ2 kIntraFloorBitsQ2 = 40;
/// The most of its references' error that a macroblock takes over.
inline constexpr ShareQ8 kMostInherited = 248;
/// A picture that is not matched leaves this share unpredicted of what the picture that spans it does.
inline constexpr ShareQ8 kInferredShare = 232;

// Adaptive quantisation leaves the QP alone at this variance of an 8x8 block. The floor is added to every
// variance, so that the flattest blocks are treated alike.
inline constexpr int kAqNeutralVariance = 64;
inline constexpr int kAqFloorVariance = 26;

// The risk of banding is full up to the first limit of each pair, and falls to nothing at the second. Wider
// limits would spend bits on the shadows of ordinary video.
inline constexpr int kSmoothVarianceQ6 = 24;
inline constexpr int kRoughVarianceQ6 = 48;
inline constexpr int kDarkLuma = 56;
inline constexpr int kBrightLuma = 96;

// The temporal filter gives no weight to a sample whose squared difference, plus a share of its block's mean
// squared difference, reaches a share of the quantiser step squared.
inline constexpr ShareQ8 kFilterBlockShare = 1024;
inline constexpr ShareQ8 kFilterLimitShare = 250;
/// What a neighbouring frame weighs against the one that is a frame nearer.
inline constexpr ShareQ8 kFilterDecay = 250;

}  // namespace vpipe
