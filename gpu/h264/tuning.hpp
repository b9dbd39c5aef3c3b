#pragma once

// The constants behind every decision. None can make a stream wrong; they trade bits, error and time.
// "Quarters" are quarters of a bit. Shares are in 256ths.

namespace vpipe::gpu {

// The squared error that one bit is worth, as a share of the quantiser step squared. It is lower where the
// error lasts: in intra blocks, which later pictures inherit, and in chroma, which they seldom correct.
inline constexpr int kDecisionLambda = 38;
inline constexpr int kInterLambda = 28;
inline constexpr int kIntraLambda = 16;
inline constexpr int kChromaLambda = 12;

// Before quantising, a coded coefficient is priced at a share of the step squared, plus a share of the step
// times its magnitude; and an 8x8 quadrant that has any, at some bits more.
inline constexpr int kCoefficientBase = 230;
inline constexpr int kCoefficientSlope = 56;
inline constexpr int kEstimatedQuadrantQuarters = 12;

// While quantising: what a level of 1 takes, each doubling of it, and each zero before the last level.
inline constexpr int kLevelQuarters = 16;
inline constexpr int kDoublingQuarters = 8;
inline constexpr int kZeroQuarters = 3;

// What it takes to have any levels at all in each of these.
inline constexpr int kQuadrantQuarters = 36;
inline constexpr int kChromaAcQuarters = 32;
inline constexpr int kChromaDcQuarters = 4;
inline constexpr int kResidualQuarters = 8;

// What any macroblock that is not skipped takes beyond its type and vectors, and what each further partition
// adds.
inline constexpr int kUnskippedQuarters = 12;
inline constexpr int kSplitQuarters = 8;

/// How much of what a vector costs the macroblocks that predict from it counts against it. Less than all,
/// because they can adapt.
inline constexpr int kSuccessorShare = 176;

// Intra macroblocks in P pictures. Their estimates use source neighbours, and so are too low.
inline constexpr int kIntra16x16Quarters = 56;
inline constexpr int kIntra4x4Quarters = 300;
inline constexpr int kIntraEstimateShare = 300;

// Charged for each intra neighbour. It costs a few bits, and keeps the wavefront's chains short: they are a P
// picture's only serial work.
inline constexpr int kChain16x16Quarters = 8;
inline constexpr int kChain4x4Quarters = 64;

/// What Intra 4x4 takes beyond its modes, against Intra 16x16.
inline constexpr int kIntra4x4HeaderQuarters = 40;

// Effort, against bits. Under these costs a macroblock is not searched further, or not split.
inline constexpr int kSearchFloorQuarters = 64;
inline constexpr int kSplitFloorQuarters = 160;
/// Intra is not tried where the block search's inter error is under this share of its intra error.
inline constexpr int kIntraChanceShare = 8;
inline constexpr int kMostDescentSteps = 6;
/// Each is a pass over the red macroblocks and one over the black.
inline constexpr int kRelaxRounds = 3;

}  // namespace vpipe::gpu
