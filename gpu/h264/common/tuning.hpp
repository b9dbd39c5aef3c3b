#pragma once

// The constants behind every decision. None can make a stream wrong; they trade bits, error and time.
// "Quarters" are quarters of a bit. Shares are in 256ths.

namespace vpipe::gpu::h264 {

// The squared error that one bit is worth, as a share of the quantiser step squared. It is lower where the
// error lasts: in intra blocks, which later pictures inherit, and in chroma, which they seldom correct.
inline constexpr int kInterLambda = 28;
inline constexpr int kIntraLambda = 20;
inline constexpr int kChromaLambda = 12;

/// What an estimated RD cost adds for an 8x8 quadrant that has any coefficient.
inline constexpr int kEstimatedQuadrantBitsQ2 = 22;

// A prediction's chroma error against its luma's; and, as a residual can mend a large one, the share of it
// that counts past what that takes.
inline constexpr int kChromaErrorShare = 512;
inline constexpr int kChromaMendedShare = 90;
inline constexpr int kChromaMendBitsQ2 = 24;

// While quantising, in sixteenths of a bit: what a level of 1 takes at the lowest frequency, and how much
// more at the highest; the same for a zero before the last level, which gets cheaper; and each doubling of a
// level.
inline constexpr int kLevel4x4Sixteenths = 60;
inline constexpr int kLevel4x4Rise = 12;
inline constexpr int kZero4x4Sixteenths = 16;
inline constexpr int kZero4x4Fall = 4;
inline constexpr int kLevel8x8Sixteenths = 52;
inline constexpr int kLevel8x8Rise = 28;
inline constexpr int kZero8x8Sixteenths = 15;
inline constexpr int kZero8x8Fall = 9;
inline constexpr int kDoublingSixteenths = 32;
/// What one more takes, on a level that is not 0.
inline constexpr int kRoundUpSixteenths = 28;

// What it takes to have any levels at all in each of these.
inline constexpr int kQuadrantBitsQ2 = 48;
inline constexpr int kBlock8x8BitsQ2 = 20;
inline constexpr int kIntraBlock8x8BitsQ2 = 8;
inline constexpr int kChromaAcBitsQ2 = 32;
inline constexpr int kChromaDcBitsQ2 = 4;
inline constexpr int kResidualBitsQ2 = 20;

// What an inter macroblock that is not skipped takes beyond its vectors and residual, by its partitions.
inline constexpr int kP16x16BitsQ2 = 16;
inline constexpr int kP16x8BitsQ2 = 32;
inline constexpr int kP8x8BitsQ2 = 64;
inline constexpr int kDirectBitsQ2 = 12;
inline constexpr int kB16x16BitsQ2 = 16;
inline constexpr int kB16x8BitsQ2 = 48;
inline constexpr int kB8x8BitsQ2 = 70;
// And a partition's: for not being direct, for using both lists, and for each farther reference.
inline constexpr int kSubTypeBitsQ2 = 8;
inline constexpr int kBiBitsQ2 = 8;
inline constexpr int kFarReferenceBitsQ2 = 10;
/// What sending any residual adds to a macroblock that could be skipped.
inline constexpr int kUnskippedBitsQ2 = 24;

// How much of what a vector costs the macroblocks that predict from it counts against it. Less than all,
// because they can adapt.
inline constexpr int kSuccessorShare = 176;

// Intra macroblocks in P pictures. Their estimates use source neighbours, and so are too low.
inline constexpr int kIntra16x16BitsQ2 = 70;
inline constexpr int kIntra4x4BitsQ2 = 300;
inline constexpr int kIntraEstimateShare = 300;

/// Added to `Effort::chain_bits_q2` for a macroblock that may be split, which takes longer.
inline constexpr int kChainSplitBitsQ2 = 32;

// What Intra 4x4 and 8x8 take beyond their modes, against Intra 16x16; and a mode, predicted or not.
inline constexpr int kIntra4x4HeaderBitsQ2 = 64;
inline constexpr int kIntra8x8HeaderBitsQ2 = 16;
inline constexpr int kPredictedModeBitsQ2 = 4;
inline constexpr int kOtherModeBitsQ2 = 16;

/// What a quadrant costs with a prediction that intra refresh forbids: more than intra, but four fit
/// `kMaxCost`.
inline constexpr int kForbiddenCost = 1 << 24;

/// From this QP on, a P picture's motion starts from none rather than from the look-ahead's.
inline constexpr int kStillStartQp = 46;

// Effort, against bits.
// No residual is tried unless some 8x8 block's squared error reaches this share of the step squared.
inline constexpr int kLeastLumaError = 400;
inline constexpr int kLeastChromaError = 128;

}  // namespace vpipe::gpu::h264
