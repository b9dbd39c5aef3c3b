#pragma once

// The constants behind the host's plans of picture types and QPs.

#include <array>

#include "src/base/fixed_point.hpp"

namespace vpipe {

// B-adapt chooses mini-GOPs by the sum of their pictures' costs. Over a span of four frames, a P picture's
// cost has a weight of 256. That grows by the slope for every doubling of its span.
inline constexpr ShareQ8 kPWeightSlope = 11;
/// It also rises by this for each frame past eight.
inline constexpr ShareQ8 kLongSpanWeight = 2;
/// And it rises by this for each frame past four if the picture ends its GOP. No later picture shares its
/// cost then, and MB-tree lets it be the coarser the fewer B pictures it has.
inline constexpr ShareQ8 kLastAnchorWeight = 8;
/// A B picture weighs more, because it is priced at a higher QP. A lower weight gives longer mini-GOPs.
inline constexpr ShareQ8 kBWeight = 388;
// What any picture costs however well it is predicted, in the units of `BAdaptCosts`.
inline constexpr int kPPictureCost = 528;
inline constexpr int kBPictureCost = 32;

// The offsets with no MB-tree, as with a fixed QP. The whole GOP inherits an I picture's quality, and each
// layer of B pictures passes on less than the one before.
inline constexpr QpQ8 kFixedIntraOffset = -256 * 3;
inline constexpr QpQ8 kFixedFirstLayerOffset = 256 * 5;
inline constexpr QpQ8 kFixedLayerStep = 256;

/// With no look-ahead, P pictures take these offsets in turn. Every fourth is finer, and the others inherit
/// from it. A deeper cascade saves bits, but the quality pulses.
inline constexpr std::array<QpQ8, 4> kCascade{0, 256 * 3, 256 * 2, 256 * 3};

/// A frame is still if predicting it from the last one is this many times better than intra prediction.
inline constexpr int kStillRatio = 48;
// With no look-ahead, a picture that has been still for this many frames is expected to last as long again,
// and a CRF lowers its QPs by the depth. Doing so sooner, or in several steps, takes more bits on a screen.
inline constexpr int kLastingFrames = 24;
inline constexpr QpQ8 kRefinementDepth = 256 * 11;
/// In a shorter GOP than this, nothing lasts long enough to be worth refining.
inline constexpr int kShortestRefinedGop = 12;
/// Adaptive quantisation raises the QP of text by about this many doublings of variance, so the depth grows.
inline constexpr int kTextDoublings = 4;
/// Each frame that is not still takes only this from the depth, because the next slide is likely to last too.
inline constexpr QpQ8 kRefinementDecay = 256 * 3 / 2;

/// What intra refresh has coded lasts for a period, as an I picture does. So the band takes this offset in
/// place of the cascade's.
inline constexpr QpQ8 kRefreshOffset = -256 * 3;
/// The most pictures in which the band crosses. Each codes a row a second time, so a longer crossing gives
/// steadier packets but takes more bits.
inline constexpr int kLongestCrossing = 32;

/// A CRF's QP rises by this, about 2.4, for each doubling of the frame rate from 25. A frame that is shown
/// for less time matters less.
inline constexpr QpQ8 kFrameRateSlope = 614;

/// With a tuning for a metric, this is added to a CRF of HEVC, so that the quality is x265's at the same
/// number. The visual tuning has about x265's quality as it is.
inline constexpr QpQ8 kHevcCrfOffset = 256 * 2;

/// Lossless pictures choose their modes as at this QP, whose step is one code. It also starts their contexts.
inline constexpr int kLosslessQp = 4;

// With B pictures but a look-ahead of 0 there is no MB-tree either. A CRF then has wider offsets than a fixed
// QP, and one that keeps its quality about the same as with a look-ahead.
inline constexpr QpQ8 kBlindIntraOffset = -256 * 5;
inline constexpr QpQ8 kBlindFirstLayerOffset = 256 * 6;
inline constexpr QpQ8 kBlindCrfOffset = 0;

// ABR guesses that the default CRF gives this many bits a macroblock, and that each doubling of them lowers
// the QP by this many whole steps. Rate control's shift corrects the guess.
inline constexpr int kUsualMacroblockBits = 16;
inline constexpr int kGuessedQpPerDoubling = 4;

// MB-tree already lowers the QP of what other pictures inherit, so with it these offsets are only
// corrections.
inline constexpr QpQ8 kCrfIntraOffset = -256 * 3 / 2;
inline constexpr QpQ8 kCrfReferenceBOffset = 256 / 2;
inline constexpr QpQ8 kCrfLastLayerOffset = 0;

// Lambda, as a share of what the QP alone gives. A higher one saves bits and leaves more error.
inline constexpr ShareQ8 kIntraLambdaShare = 256;
inline constexpr ShareQ8 kPLambdaShare = 192;
inline constexpr ShareQ8 kReferenceBLambdaShare = 230;
inline constexpr ShareQ8 kLastLayerLambdaShare = 240;

/// What a perfectly matched neighbour weighs in the temporal filter, against the picture itself. More makes a
/// better reference, but takes the picture further from its source.
inline constexpr ShareQ8 kFilterStrength = 52;
/// Fewer pictures gain from the anchor of a mini-GOP of under eight frames.
inline constexpr ShareQ8 kShortMiniGopFilterStrength = 40;
/// A key picture has neighbours on one side only, so each weighs more.
inline constexpr ShareQ8 kKeyFilterStrength = 84;

}  // namespace vpipe
