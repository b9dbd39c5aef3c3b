#pragma once
// The constants behind HEVC's decisions. Most are what a syntax element is taken to cost. They were tuned for
// PSNR on real clips, so they also make up for what the models leave out.

#include "gpu/hevc/common/contexts.hpp"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::hevc {

// The search.

/// Squared error counts for less than in a cost table, since a residual would mend some of it.
inline constexpr ShareQ8 kSearchErrorShare = 224;
/// A vector for an 8x8 block gets an entry if it saves this much over its macroblock's.
inline constexpr BitsQ4 kLeastCellGain = 96;
/// The search leaves the other entries to the CTU's other quadrants, and to the merge candidates.
inline constexpr int kMostSearchedEntries = 22;
/// A macroblock's guess is its quadrant's best motion, unless its own saves this much.
inline constexpr BitsQ4 kOwnGuessBits = 160;
/// Chroma's errors weigh this many times luma's, because its quantiser step is smaller.
inline constexpr int kChromaWeight = 2;

// The inter mode decision.

/// This is more than split_cu_flag takes, since the parts also lose the larger transform.
inline constexpr BitsQ4 kDivisionBits = 80;
inline constexpr BitsQ4 kHalvesBits = 104;
/// Rows or columns are tried only if their outlook is within this of the other's.
inline constexpr BitsQ4 kHalvesSlack = 64;
// The flags before a prediction block's merge index, and those before its vectors.
inline constexpr BitsQ4 kMergeBits = 16;
inline constexpr BitsQ4 kWholeVectorBits = 48;
inline constexpr BitsQ4 kHalfVectorBits = 24;
// What it costs that a coding unit has a residual at all, where it could be skipped and where it could not.
inline constexpr BitsQ4 kNoSkipBits = 64;
inline constexpr BitsQ4 kResidualBits = 40;

// The transform tree.

// The same two, with the QP, where the levels are priced in full.
inline constexpr BitsQ6 kNoSkipTreeBits = 320;
inline constexpr BitsQ6 kTreeBits = 128;
/// What a transform block's flags take if it has no levels.
inline constexpr BitsQ6 kTransformBits = 96;
// What its flag takes more if it has some.
inline constexpr BitsQ6 kLumaFlagBits = 208;
inline constexpr BitsQ6 kChromaFlagBits = 96;
/// Smaller transforms are tried only round a cell whose error costs this much.
inline constexpr BitsQ6 kPeakCost = 900;
/// With no such cell, a coding unit gets no residual unless its error costs this for each eight samples of
/// its side.
inline constexpr BitsQ6 kLeastUnitCost = 600;

// The intra plan.

// A coding unit's flags, in a key picture and in another.
inline constexpr BitsQ6 kKeyUnitBits = 128;
inline constexpr BitsQ6 kIntraUnitBits = 400;
inline constexpr BitsQ6 kIntraDivisionBits = 32;
/// An angular mode is charged this share of a quantiser step, beside its Hadamard sum.
inline constexpr ShareQ8 kAngularShare = 512;
/// Other sizes are tried where intra with 8x8 blocks, less these bits, costs under this share of inter.
inline constexpr BitsQ6 kSmallBlocksBits = 64 * 32;
inline constexpr ShareQ8 kCloseToInter = 320;

// The intra wavefront.

// A luma mode that is the most probable, one of the two next, and any other.
inline constexpr BitsQ6 kFirstModeBits = 108;
inline constexpr BitsQ6 kProbableModeBits = 172;
inline constexpr BitsQ6 kOtherModeBits = 410;
// A chroma mode that follows the luma's, and any other.
inline constexpr BitsQ6 kSameChromaBits = 16;
inline constexpr BitsQ6 kOtherChromaBits = 288;

// Lossless pictures.

// A 4x4 block that has a difference, and what each factor of the root of 2 in a difference adds.
inline constexpr BitsQ4 kLosslessBlockBits = 160;
inline constexpr BitsQ4 kLosslessHalfDoublingBits = 14;

// SAO.

inline constexpr BitsQ6 kNoOffsetsBits = 48;
/// A CTU takes the offsets at its left even if they cost this much more, since the next may take them too.
inline constexpr BitsQ6 kMergeOffsetsBonus = 48;

}  // namespace vpipe::gpu::hevc
