#pragma once

// The constants behind H.264's RD decisions. None can make a stream wrong; they trade bits, error and time.

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

// Lambda for quantisation: the squared error that one bit is worth, as a share of the quantiser step squared.
// It is lower where the error lasts: in intra blocks, which later pictures inherit, and in chroma, which they
// seldom correct.
inline constexpr ShareQ8 kInterLambda = 28;
inline constexpr ShareQ8 kIntraLambda = 20;
inline constexpr ShareQ8 kChromaLambda = 12;

/// What an estimated RD cost adds for an 8x8 quadrant that has any coefficient.
inline constexpr BitsQ2 kEstimatedQuadrantBits = 22;

/// What a prediction's chroma error weighs against its luma error.
inline constexpr ShareQ8 kChromaErrorShare = 512;
// A residual can mend a large chroma error. It then costs this share of the error, plus these bits.
inline constexpr ShareQ8 kChromaMendedShare = 90;
inline constexpr BitsQ2 kChromaMendBits = 24;

// The rates of RD rounding. A level of 1 takes its bits at the lowest frequency, and the rise more at the
// highest. A zero before the last level takes its bits at the lowest, and the fall less at the highest.
inline constexpr BitsQ4 kLevel4x4Bits = 60;
inline constexpr BitsQ4 kLevel4x4Rise = 12;
inline constexpr BitsQ4 kZero4x4Bits = 16;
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

// What an inter macroblock that is not skipped takes beyond its vectors and residual, by its partitions.
inline constexpr BitsQ2 kP16x16Bits = 16;
inline constexpr BitsQ2 kP16x8Bits = 32;
inline constexpr BitsQ2 kP8x8Bits = 64;
inline constexpr BitsQ2 kDirectBits = 12;
inline constexpr BitsQ2 kB16x16Bits = 16;
inline constexpr BitsQ2 kB16x8Bits = 48;
inline constexpr BitsQ2 kB8x8Bits = 70;
// What a partition takes for not being direct, for using both lists, and for each farther reference.
inline constexpr BitsQ2 kSubTypeBits = 8;
inline constexpr BitsQ2 kBiBits = 8;
inline constexpr BitsQ2 kFarReferenceBits = 10;
/// What sending any residual adds to a macroblock that could be skipped.
inline constexpr BitsQ2 kUnskippedBits = 24;

/// A vector is charged this share of what it costs the macroblocks that predict from it. It is less than all,
/// because they can adapt.
inline constexpr ShareQ8 kSuccessorShare = 176;

// What an intra macroblock takes in a P or B picture, beyond its residual.
inline constexpr BitsQ2 kIntra16x16Bits = 70;
inline constexpr BitsQ2 kIntra4x4Bits = 300;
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
