#pragma once

// The constants behind every decision. None can make a stream wrong; they trade bits, error and time.
// "Quarters" are quarters of a bit. Shares are in 256ths.

namespace vpipe::gpu {

// The squared error that one bit is worth, as a share of the quantiser step squared.
inline constexpr int kDecisionLambda = 34;
inline constexpr int kInterLambda = 34;
inline constexpr int kIntraLambda = 24;
inline constexpr int kChromaLambda = 30;

// Before quantising, a coded coefficient is priced at a share of the step squared, plus a share of the step
// times its magnitude.
inline constexpr int kCoefficientBase = 180;
inline constexpr int kCoefficientSlope = 56;
inline constexpr int kEstimatedBlockQuarters = 4;
inline constexpr int kEstimatedQuadrantQuarters = 12;

// While quantising: what a level of 1 takes, each doubling of it, and each zero before the last level.
inline constexpr int kLevelQuarters = 16;
inline constexpr int kDoublingQuarters = 8;
inline constexpr int kZeroQuarters = 3;

// What it takes to have any levels at all in each of these.
inline constexpr int kBlockQuarters = 4;
inline constexpr int kQuadrantQuarters = 16;
inline constexpr int kChromaAcQuarters = 32;
inline constexpr int kChromaDcQuarters = 4;
inline constexpr int kResidualQuarters = 8;

// What any macroblock that is not skipped takes beyond its type and vectors, and what splitting it adds.
inline constexpr int kUnskippedQuarters = 12;
inline constexpr int kSplitQuarters = 4;

/// How much of what a vector costs the macroblocks that predict from it counts against it. Less than all,
/// because they can adapt.
inline constexpr int kSuccessorShare = 160;

// Intra macroblocks in P pictures. Their estimates use source neighbours and so are too low, and each one
// may lengthen the wavefront.
inline constexpr int kIntra16x16Quarters = 56;
inline constexpr int kIntra4x4Quarters = 200;
inline constexpr int kIntraEstimateShare = 280;
/// What Intra 4x4 takes beyond its modes, against Intra 16x16.
inline constexpr int kIntra4x4HeaderQuarters = 16;

// Effort. A macroblock whose cost is under so many quarters is not searched further, split, or tried as intra.
inline constexpr int kSearchFloorQuarters = 40;
inline constexpr int kSplitFloorQuarters = 160;
inline constexpr int kIntraFloorQuarters = 200;

/// Each is a pass over the red macroblocks and one over the black.
inline constexpr int kRelaxRounds = 2;

}  // namespace vpipe::gpu
