#pragma once

// The look-ahead's constants. Shares are in 256ths, and so are QPs unless they are called whole.

namespace vpipe::gpu {

/// Matches are priced this many whole QPs from the picture's own. Lower, noise counts for more, and less is
/// taken to be inherited.
inline constexpr int kMatchQpOffset = -12;
/// The same for the survey, from the stream's.
inline constexpr int kBAdaptQpOffset = -6;
/// Added to the intra cost, in quarters of a bit, so that a flat macroblock's share is not noise.
inline constexpr int kIntraFloorBitsQ2 = 40;
/// The most of its references' error that a macroblock takes over.
inline constexpr int kMostInherited = 248;

// Adaptive quantisation leaves the QP alone at this variance of an 8x8 block, and sees none under the floor.
inline constexpr int kAqNeutralVariance = 64;
inline constexpr int kAqFloorVariance = 26;

// A macroblock may band in full up to the first of each pair, and not at all from the second on. Wider limits
// would spend bits on the shadows of ordinary video.
inline constexpr int kSmoothVariance64ths = 24;
inline constexpr int kRoughVariance64ths = 48;
inline constexpr int kDarkLuma = 56;
inline constexpr int kBrightLuma = 96;

// The temporal filter gives no weight to a sample whose squared difference, plus a share of its block's mean
// one, reaches a share of the quantiser step squared.
inline constexpr int kFilterBlockShare = 1024;
inline constexpr int kFilterLimitShare = 250;
/// What a neighbour weighs against the one that is a frame nearer.
inline constexpr int kFilterDecay = 250;

}  // namespace vpipe::gpu
