#pragma once

// The constants behind the host's forecasts. None can break a cap. Shares are in 256ths.

namespace vpipe {

/// Added to every complexity, so that a still picture's is not 0.
inline constexpr int kLeastComplexity = 8;
/// What a B picture that others predict from takes, against one that none does.
inline constexpr int kReferenceBWeight = 3;
/// Until a second frame has come, its complexity is taken to be this share of the first one's.
inline constexpr int kFirstInterShare = 80;

// In sixteenths of a second: how far back the usual picture is taken from, and how far ahead an average looks
// at least. Shorter, the rate is steadier; longer, the quality.
inline constexpr int kUsualSixteenths = 8;
inline constexpr int kAverageHorizonSixteenths = 8;

/// A cap looks as far ahead as its buffer lasts, or twice that through frames that are known; but the first
/// is no more than this many seconds.
inline constexpr int kLongestCapHorizon = 4;
/// A pause earns an average no more than this many seconds' bits.
inline constexpr double kLongestPause = 3;

/// With no more frames than this in the buffer, a group waits for the sizes of the last one's B pictures.
inline constexpr int kUnlockedFrames = 14;

}  // namespace vpipe
