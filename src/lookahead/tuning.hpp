#pragma once

// The look-ahead's constants.

#include "src/base/fixed_point.hpp"

namespace vpipe {

/// Matches are priced this many whole QPs from the picture's own QP. At a lower QP noise counts for more, so
/// MB-tree takes less to be inherited.
inline constexpr int kMatchQpOffset = -12;
// B-adapt prices its matches this many whole QPs from the stream's QP. They stand for the QPs that MB-tree
// will give to each type of picture.
inline constexpr int kBAdaptAnchorQpOffset = -10;
inline constexpr int kBAdaptBQpOffset = -4;
/// B-adapt scales an intra cost by this, because it is predicted from source samples.
inline constexpr ShareQ8 kBAdaptIntraShare = 304;
/// This is added to the intra cost, so that the share which a flat macroblock inherits is not noise.
inline constexpr BitsQ2 kIntraFloorBitsQ2 = 40;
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

// The temporal filter gives no weight to a sample if a share of its squared difference, plus a share of its
// block's mean squared difference, reaches a share of the quantiser step squared.
inline constexpr ShareQ8 kFilterSampleShare = 96;
inline constexpr ShareQ8 kFilterBlockShare = 1408;
inline constexpr ShareQ8 kFilterLimitShare = 240;
/// What a neighbouring frame weighs against the one that is a frame nearer.
inline constexpr ShareQ8 kFilterDecay = 250;
// That step follows a macroblock's own QP by this share of its distance from the usual one, which is the fall
// under the picture's.
inline constexpr ShareQ8 kFilterQpShare = 96;
inline constexpr QpQ8 kUsualMbTreeFall = 256 * 10;
/// The filter rounds down by this share of a code. Quarter samples and bi-prediction round their halves up,
/// so the pictures that predict from the result come out that much brighter.
inline constexpr ShareQ8 kFilterBias = 72;

}  // namespace vpipe
