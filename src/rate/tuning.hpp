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

/// A key picture is paid for over its GOP, or over this many seconds if that is less.
inline constexpr int kLongestDeferral = 4;

// In 256ths of a QP: how far a still picture may be refined past what a key picture could give it. A fall in
// quality matters less the more seldom it comes, so this grows with each second that the picture has lasted,
inline constexpr int kLeastPulse = 1024;
inline constexpr int kPulseASecond = 1536;
// but no further than each second of the GOP allows. Near a key picture, only the first part is left.
inline constexpr int kKeyPulse = 512;
inline constexpr int kGopPulseASecond = 896;
inline constexpr int kNearKeySixteenths = 10;

// Past these QPs, in 256ths, a still picture looks no better, and the next would look worse beside it. So an
// average goes there only as the picture lasts.
inline constexpr int kFinestQp = 256 * 14;
inline constexpr int kFinestKeyQp = 256 * 10;
inline constexpr int kFinerASecond = 1024;

/// A cap looks as far ahead as its buffer lasts, or twice that through frames that are known; but the first
/// is no more than this many seconds.
inline constexpr int kLongestVbvHorizon = 4;
/// A pause earns an average no more than this many seconds' bits.
inline constexpr double kLongestPause = 3;

/// With no more frames than this in the buffer, a group waits for the sizes of the last one's B pictures.
inline constexpr int kUnlockedFrames = 14;

}  // namespace vpipe
