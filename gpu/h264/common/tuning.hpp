#pragma once

// The constants behind H.264's RD decisions. None can make a stream wrong; they trade bits, error and time.

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

/// What `Fidelity::inter_lambda` is for luma. It is lower, because later pictures seldom correct the chroma.
inline constexpr ShareQ8 kChromaLambda = 12;

/// What an estimated RD cost adds for an 8x8 quadrant that has any coefficient.
inline constexpr BitsQ2 kEstimatedQuadrantBits = 22;

// A candidate that is quantised takes this lambda, and these bits for a quadrant with levels. Its cost then
// moves by the share from the estimate to the result. All the way is worse, since the estimate also favours
// predictions that leave less to deblock and to pass on.
inline constexpr ShareQ8 kTrialLambda = 30;
inline constexpr BitsQ2 kTrialQuadrantBits = 20;
inline constexpr ShareQ8 kTrialShare = 144;
/// What a prediction's chroma error weighs against its luma error.
inline constexpr ShareQ8 kChromaErrorShare = 512;
// A residual can mend a large chroma error. It then costs this share of the error, plus these bits.
inline constexpr ShareQ8 kChromaMendedShare = 90;
inline constexpr BitsQ2 kChromaMendBits = 24;

// The rates of RD rounding. A level of 1 takes its bits at the lowest frequency, and the rise more at the
// highest. A zero before the last level takes its bits at the lowest, and the fall less at the highest.
inline constexpr BitsQ4 kLevel4x4Bits = 52;
inline constexpr BitsQ4 kLevel4x4Rise = 12;
inline constexpr BitsQ4 kZero4x4Bits = 20;
inline constexpr BitsQ4 kZero4x4Fall = 4;
inline constexpr BitsQ4 kLevel8x8Bits = 52;
inline constexpr BitsQ4 kLevel8x8Rise = 28;
inline constexpr BitsQ4 kZero8x8Bits = 15;
inline constexpr BitsQ4 kZero8x8Fall = 9;
/// What each doubling of a level adds.
inline constexpr BitsQ4 kDoublingBits = 32;
/// What it takes to round up a level that is not 0. More widens the dead zone.
inline constexpr BitsQ4 kRoundUpBits = 28;

// What it takes for each part of a macroblock to have any levels at all. More drops more of them.
inline constexpr BitsQ2 kQuadrantBits = 48;
inline constexpr BitsQ2 kBlock8x8Bits = 20;
inline constexpr BitsQ2 kIntraBlock8x8Bits = 8;
inline constexpr BitsQ2 kChromaAcBits = 32;
inline constexpr BitsQ2 kChromaDcBits = 4;
inline constexpr BitsQ2 kResidualBits = 20;
// These take their places after a trellis, which has already priced the end of each block.
inline constexpr BitsQ2 kTrellisQuadrantBits = 28;
inline constexpr BitsQ2 kTrellisBlock8x8Bits = 8;
inline constexpr BitsQ2 kTrellisChromaAcBits = 24;
/// What a trellis adds for a 4x4 block's coded_block_flag.
inline constexpr BitsQ2 kCodedBlockBits = 2;
/// A context's initial state counts as this many of its bins, so that a rare one gets no wild price.
inline constexpr int kPriorBins = 16;

// `Fidelity::keeps_texture` scales lambda by the roughness of the prediction over that of the source, down to
// the share. The floor is added to both, so that the ratio of a flat macroblock is not noise.
inline constexpr ShareQ8 kLeastTextureShare = 144;
inline constexpr int kRoughnessFloor = 256;

// What an inter macroblock that is not skipped takes beyond its vectors and residual, by its partitions.
inline constexpr BitsQ2 kP16x16Bits = 16;
inline constexpr BitsQ2 kP16x8Bits = 32;
inline constexpr BitsQ2 kP8x8Bits = 64;
inline constexpr BitsQ2 kDirectBits = 12;
inline constexpr BitsQ2 kB16x16Bits = 10;
inline constexpr BitsQ2 kB16x8Bits = 38;
inline constexpr BitsQ2 kB8x8Bits = 70;
// What a partition takes for not being direct, for using both lists, and for each farther reference.
inline constexpr BitsQ2 kSubTypeBits = 8;
inline constexpr BitsQ2 kBiBits = 8;
inline constexpr BitsQ2 kFarReferenceBits = 10;
/// What sending any residual adds to a macroblock that could be skipped.
inline constexpr BitsQ2 kUnskippedBits = 24;

// What an intra macroblock takes in a P or B picture, beyond its residual.
inline constexpr BitsQ2 kIntra16x16Bits = 70;
inline constexpr BitsQ2 kIntra4x4Bits = 350;
/// An intra estimate predicts from source samples and so is too low. It is scaled by this.
inline constexpr ShareQ8 kIntraEstimateShare = 300;
/// This is added to `Effort::chain_bits_q2` for a macroblock that tries Intra 4x4, which takes longer.
inline constexpr BitsQ2 kChainSplitBits = 32;

/// What a quadrant costs with a prediction that intra refresh forbids. It is more than intra can cost, but
/// four of them fit `kMaxCost`.
inline constexpr int kForbiddenCost = 1 << 24;

/// The quick search tries two halves only if the look-ahead's vectors for them differ by this many quarter
/// samples in all.
inline constexpr int kLeastSplitSpread = 5;

/// From this whole QP on, a P picture's motion starts from zero vectors rather than from the look-ahead's.
inline constexpr int kZeroStartQp = 46;

}  // namespace vpipe::gpu::h264
