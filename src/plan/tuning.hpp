#pragma once

// The constants behind the host's plans: picture types and QPs. QPs are in 256ths, and so are shares.

#include <array>

namespace vpipe {

// Groups are chosen by the sum of their pictures' costs. A P picture's has a weight of 256 and a B picture's
// less, and each rises by its slope for every doubling of the picture's span. Each picture also has a cost of
// its own.
inline constexpr int kPWeightSlope = 12;
inline constexpr int kBWeight = 138;
inline constexpr int kBWeightSlope = 32;
inline constexpr int kPPictureCost = 328;
inline constexpr int kBPictureCost = 32;

// With a fixed QP: the whole GOP inherits an I picture's quality, and less and less that of each layer.
inline constexpr int kFixedIntraOffset = -768;
inline constexpr int kFixedFirstLayerOffset = 1280;
inline constexpr int kFixedLayerStep = 256;

/// With no look-ahead, P pictures take these in turn: every fourth is finer, and the others inherit from it.
inline constexpr std::array kCascade{0, 768, 512, 768};

/// A frame is still if predicting it from the last one is this many times better than intra prediction.
inline constexpr int kStillRatio = 48;

// With no look-ahead, a picture that has been still for this many frames is expected to last as long again,
// and a CRF lowers its QPs by the depth. Sooner, or in several steps, cost a screen's video 18% more bits.
inline constexpr int kLastingFrames = 24;
inline constexpr int kRefinementDepth = 2816;
/// In a shorter GOP, nothing lasts long enough to be worth that.
inline constexpr int kShortestRefinedGop = 12;
/// Adaptive quantisation raises the QP of text by about this many doublings of variance, so the depth grows.
inline constexpr int kTextDoublings = 4;
/// What each frame that is not still takes from the depth. The next slide is likely to last too.
inline constexpr int kRefinementDecay = 384;

/// What intra refresh has coded lasts for a period, as an I picture does. It takes this in place of the
/// cascade.
inline constexpr int kRefreshOffset = -768;
/// In pictures. Each codes a row a second time, so a longer one gives steadier packets but takes more bits.
inline constexpr int kLongestCrossing = 32;

/// Added to a CRF for each doubling of the frame rate from 25: a frame that is shown for less time matters
/// less.
inline constexpr int kFrameRateSlope = 614;

// An average bitrate starts from the default CRF's QP at this many bits a macroblock, in whole QPs less for
// each doubling.
inline constexpr int kUsualMacroblockBits = 16;
inline constexpr int kGuessedQpPerDoubling = 4;

// With a CRF, the look-ahead lowers each macroblock's QP by its worth, and these only correct that.
inline constexpr int kCrfIntraOffset = -384;
inline constexpr int kCrfReferenceBOffset = 128;
inline constexpr int kCrfLastLayerOffset = 0;

// Bits against error, as a share of what the QP alone gives.
inline constexpr int kIntraLambdaShare = 256;
inline constexpr int kPLambdaShare = 216;
inline constexpr int kReferenceBLambdaShare = 230;
inline constexpr int kLastLayerLambdaShare = 280;

// What a perfectly matched neighbour weighs in the temporal filter, against the picture itself.
inline constexpr int kFilterStrength = 64;

}  // namespace vpipe
