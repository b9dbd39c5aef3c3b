#pragma once

// The constants behind rate control. None can break a cap; they trade a steady rate for a steady quality. QPs
// are in 256ths, and so are shares.

namespace vpipe::gpu {

/// Bits halve as the QP rises by this; a key picture's only by a share of each step.
inline constexpr int kQpPerDoubling = 1600;
inline constexpr int kKeySlopeShare = 184;

// Until they are learnt: a macroblock's bits at QP 26 and a complexity of 4096. Of a key picture, a P picture
// that follows its reference, what refines that reference, and by the stream's QP of anchors and of B
// pictures.
inline constexpr int kKeyBits = 420;
inline constexpr int kAnchorBits = 380;
inline constexpr int kRefinementBits = 500;
inline constexpr int kLevelBits = 300;
inline constexpr int kBBits = 170;

// What each new picture makes the predictors forget, and over how many pictures the last two learn.
inline constexpr int kKeyForgetting = 128;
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
inline constexpr int kHardestPush = 3072;  ///< Of both together.
/// Once the end is in sight, the tolerance is divided by this.
inline constexpr int kEndHaste = 4;
/// The first picture is paid for over this time.
inline constexpr int kLoanSeconds = 4;

// Shares of the buffer: the least that a forecast may leave in it, at any time and at its end; and the room
// that a constant rate keeps in it.
inline constexpr int kLowestFullness = 26;
inline constexpr int kLastFullness = 150;
inline constexpr int kConstantRoom = 77;

// Shares of a picture's allowance: what an anchor's first attempt aims at, a B picture's, a later attempt and
// the last. Higher fills a small buffer better, but more pictures are coded again.
inline constexpr int kAimedShare = 240;
inline constexpr int kAimedBShare = 180;
inline constexpr int kRetryShare = 250;
inline constexpr int kLastRetryShare = 228;
/// A B picture is at most this much finer than its anchor's shift makes it, however many bits would be lost.
inline constexpr int kLongestBFall = 256 * 9;
/// A picture that takes less than this of the bits that would otherwise be lost is coded again.
inline constexpr int kWastefulShare = 228;

}  // namespace vpipe::gpu
