#pragma once

// The constants behind rate control. None can break a cap; they trade a steady rate for a steady quality. QPs
// are in 256ths, and so are shares.

namespace vpipe::gpu {

// Bits halve as the QP rises by this; a key picture's by more, which is learnt within these limits.
inline constexpr int kQpPerDoubling = 1600;
inline constexpr int kKeyQpPerDoubling = 2225;
inline constexpr int kLeastQpPerDoubling = 1024;
inline constexpr int kMostQpPerDoubling = 6400;

/// About what the QP of intra refresh's band differs from its picture's mean by.
inline constexpr int kBandQpOffset = -768;

// Until they are learnt: a macroblock's bits at QP 26 and a complexity of 4096. Of a key picture, a P picture
// that follows its reference, what refines that reference, and by the stream's QP of anchors and of B
// pictures.
inline constexpr int kKeyBits = 420;
inline constexpr int kAnchorBits = 380;
inline constexpr int kRefinementBits = 500;
inline constexpr int kLevelBits = 300;
inline constexpr int kBBits = 170;

// What each new picture makes the predictors forget, and over how many pictures the last two learn.
inline constexpr int kAnchorForgetting = 85;
inline constexpr int kRefinementForgetting = 64;
inline constexpr int kMemoryPictures = 16;

/// The past may move the QP this far from what would meet the budget just ahead. More gives a steadier
/// quality.
inline constexpr int kHistorySway = 1280;
// A debt of this much time at the average, or later of a fortieth of the time so far, raises the QP by the
// slope plus the cube. Those outweigh the sway, so ten seconds land within 5%.
inline constexpr int kToleranceMs = 280;
inline constexpr int kDebtSlope = 768;
inline constexpr int kDebtCube = 1536;
// The most that both together lower the QP by, and raise it by. More would repay sooner, with worse pictures.
inline constexpr int kHardestPull = 3072;
inline constexpr int kHardestPush = 2560;
// Once the end is in sight, the tolerance is divided by the first, which may move the QP as far as the
// others.
inline constexpr int kEndHaste = 4;
inline constexpr int kEndPull = 512;
inline constexpr int kEndPush = 768;
/// A stream that ends within this many pictures is not made to repay its first one.
inline constexpr int kShortStream = 64;
/// Bits that were saved longer ago than this are not made up for.
inline constexpr int kCreditSeconds = 3;
// A key picture may take this much time at the average as a loan, or the first a second, but no more than a
// share of its GOP's bits. The pictures before it save up the rest.
inline constexpr int kDeferralMs = 250;
inline constexpr int kGopDeferralShare = 128;
/// Pictures that move save up no more than this, or later a fortieth of the time so far.
inline constexpr int kSavingsMs = 250;

// From one group to the next, the shift rises by at most a step, and a key picture's QP over its references'
// by a smaller one, as long as that leaves no more debt than these: after a P picture, after a key picture,
// and after the first.
inline constexpr int kStep = 1024;
inline constexpr int kKeyStep = 512;
inline constexpr int kDebtMs = 250;
inline constexpr int kKeyDebtMs = 1200;
inline constexpr int kFirstDebtMs = 330;
// And as long as the group takes no more than these shares of what the buffer holds.
inline constexpr int kLoanShare = 128;
inline constexpr int kKeyLoanShare = 205;
// An average's shift falls by at most this for a group, and more for each second that it lasts.
inline constexpr int kFallAMiniGop = 256;
inline constexpr int kFallASecond = 1280;
/// And by this, where bits would otherwise be lost.
inline constexpr int kLongestSpareFall = 768;
// An average starts no lower than this shift with no look-ahead, nor than this QP on a still picture: it is
// better to rise from the first picture than to fall.
inline constexpr int kFirstShift = 1792;
inline constexpr int kFirstStillQp = 256 * 20;

// The last pictures before a key picture that the buffer bounds rise towards its QP by a step each, but not
// past the highest.
inline constexpr int kEasingFrames = 12;
inline constexpr int kEasingStep = 512;
inline constexpr int kHighestEasingQp = 256 * 44;

/// A still picture is refined as if a key picture could have this QP, however small the buffer.
inline constexpr int kReadableQp = 256 * 37;
/// The share of the buffer that refining leaves for a scene cut.
inline constexpr int kStillFullness = 179;
/// The debt that a key picture at such a cut would leave.
inline constexpr int kCutDebtMs = 500;
/// A key picture is at most this much finer than a still picture before it.
inline constexpr int kLongestKeyFall = 256 * 6;

// Shares of the buffer: the least that a forecast may leave in it, at any time and at its end; and the room
// that a constant rate keeps in it.
inline constexpr int kLowestFullness = 26;
inline constexpr int kLastFullness = 150;
inline constexpr int kConstantRoom = 77;
/// The most of it that a later key picture is taken to need. The pictures before it leave that much.
inline constexpr int kLaterKeyShare = 205;

// Shares of a picture's allowance: what an anchor's first attempt aims at, a B picture's, a later attempt and
// the last. Higher fills a small buffer better, but more pictures are coded again.
inline constexpr int kAimedShare = 240;
inline constexpr int kAimedBShare = 180;
inline constexpr int kRetryShare = 250;
inline constexpr int kLastRetryShare = 228;
/// A B picture is at most this much finer than its anchor's shift makes it, however many bits would be lost.
inline constexpr int kLongestBFall = 256 * 9;
/// A key picture is coded again if its size calls for a QP that is this far off.
inline constexpr int kKeyTolerance = 512;
/// A picture that takes less than this of the bits that would otherwise be lost is coded again.
inline constexpr int kWastefulShare = 228;

/// A macroblock keeps the QP of the one before unless its own is this far off: a change takes bits.
inline constexpr int kQpHysteresis = 192;

// Deblocking starts at the first of these whole QPs. Up to the second, it is worth keeping under that.
inline constexpr int kFirstDeblockedQp = 16;
inline constexpr int kLastGhostQp = 20;

}  // namespace vpipe::gpu
