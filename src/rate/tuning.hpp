#pragma once

// The constants behind the host's forecasts. None can break the VBV.

#include "src/base/fixed_point.hpp"

namespace vpipe {

/// This is added to every complexity, so that a still picture's is not 0.
inline constexpr int kLeastComplexity = 8;
/// A B picture that is a reference takes this many times the bits of one that is not.
inline constexpr int kReferenceBWeight = 3;
/// Until a second frame has come, its complexity is taken to be this share of the first one's.
inline constexpr ShareQ8 kFirstInterShare = 80;

// How far back the typical picture is averaged, and how far ahead ABR plans at least. Shorter times steady
// the rate, and longer ones the quality.
inline constexpr int kTypicalSecondsQ4 = 8;
inline constexpr int kAverageHorizonSecondsQ4 = 8;
/// A key picture is paid for over its GOP, or over this many seconds if that is less.
inline constexpr int kLongestDeferral = 4;

// How far a still picture may be refined past what a key picture at a scene cut could give it. A fall in
// quality matters less the more seldom it comes, so the gap grows with each second that the picture lasts.
inline constexpr QpQ8 kCutGap = 256 * 4;
inline constexpr QpQ8 kCutGapPerSecond = 256 * 6;
// The gap to a periodic key picture grows with each second of the GOP's length.
inline constexpr QpQ8 kKeyGap = 256 * 2;
inline constexpr QpQ8 kKeyGapPerSecond = 256 * 7 / 2;
/// This close to a periodic key picture, the gap is only `kKeyGap`.
inline constexpr int kNearKeySecondsQ4 = 10;

// Below these QPs a still picture looks no better, and the next would look worse beside it. So ABR goes lower
// only as the picture lasts.
inline constexpr QpQ8 kFinestQp = 256 * 14;
inline constexpr QpQ8 kFinestKeyQp = 256 * 10;
inline constexpr QpQ8 kFinerPerSecond = 256 * 4;

/// The VBV plans as far ahead as its buffer lasts, up to this many seconds. Through frames that the
/// look-ahead has seen, it plans twice as far.
inline constexpr int kLongestVbvHorizon = 4;
/// A pause earns ABR no more than this many seconds' bits.
inline constexpr double kLongestPause = 3;
/// If the VBV buffer holds no more frames than this, a mini-GOP waits for the sizes of the last one's B
/// pictures. That is slower, but no bits lie idle in their allowances.
inline constexpr int kFramesWithoutLag = 14;
/// From this many frames on, it has the full lag. The allowances are then tighter, so that no more bits lie
/// idle in them, and B pictures are coded again more often.
inline constexpr int kFramesForFullLag = 28;

}  // namespace vpipe
