#pragma once

// The constants behind rate control. None can break the VBV; they trade a steady rate for a steady quality.

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

// The size model.

/// Bits halve as the QP rises by this.
inline constexpr QpQ8 kQpPerDoubling = 256 * 25 / 4;
// A key picture's bits fall more slowly. Its slope starts at about 8.7 QPs, and is learnt within the limits.
inline constexpr QpQ8 kKeyQpPerDoubling = 2225;
inline constexpr QpQ8 kLeastQpPerDoubling = 256 * 4;
inline constexpr QpQ8 kMostQpPerDoubling = 256 * 25;
/// About how far the QP of intra refresh's band lies from its picture's mean.
inline constexpr QpQ8 kBandQpOffset = -256 * 3;

// The default factors, until they are learnt: a macroblock's bits at `kModelQp` and a complexity of 4096.
inline constexpr int kKeyBits = 420;
inline constexpr int kAnchorBits = 380;       ///< For what has changed in a P picture.
inline constexpr int kRefinementBits = 500;   ///< For refining its reference.
inline constexpr int kLaterAnchorBits = 300;  ///< For a later P picture, by the stream's QP.
inline constexpr int kBBits = 170;            ///< For a B picture, by the stream's QP.

// How much of its past a predictor forgets with each picture. More follows a change sooner, but also noise.
inline constexpr ShareQ8 kAnchorForgetting = 85;
inline constexpr ShareQ8 kRefinementForgetting = 64;
/// The predictors of later anchors and of B pictures learn over about this many pictures.
inline constexpr int kMemoryPictures = 16;

// The average bitrate (ABR). A time in milliseconds stands for the bits that ABR allows in it.

/// The past may move the QP this far from what would meet the budget just ahead. More steadies the quality.
inline constexpr QpQ8 kMaxHistoryShift = 256 * 5;
// A debt of the tolerance, or later of a fortieth of the time so far, raises the QP by the slope plus the
// cube. Together they outweigh `kMaxHistoryShift`, so that ten seconds land within 5%.
inline constexpr int kToleranceMs = 280;
inline constexpr QpQ8 kDebtSlope = 256 * 3;
inline constexpr QpQ8 kDebtCube = 256 * 6;
// The most that the past and the debt together move the QP. More would repay sooner, with worse pictures.
inline constexpr QpQ8 kMaxAbrFall = 256 * 12;
inline constexpr QpQ8 kMaxAbrRise = 256 * 10;

/// Once the stream's end is in sight, the tolerance is divided by this, so that the rate lands closer.
inline constexpr int kEndToleranceDivisor = 4;
// The most that the narrower tolerance moves the QP. More would show in the last pictures.
inline constexpr QpQ8 kMaxEndFall = 256 * 2;
inline constexpr QpQ8 kMaxEndRise = 256 * 3;
/// A stream that ends within this many pictures is not made to repay its first one.
inline constexpr int kShortStream = 64;
/// No more than this many seconds of unspent bits are made up for.
inline constexpr int kCreditSeconds = 3;

/// A key picture may defer this much to the rest of its GOP, and the first one a second. The pictures before
/// it save up the remainder.
inline constexpr int kDeferralMs = 250;
/// A key picture never defers more than this share of its GOP's budget.
inline constexpr ShareQ8 kGopDeferralShare = 128;
/// Pictures that move save up no more than this, or later a fortieth of the time so far.
inline constexpr int kSavingsMs = 250;

// Steps in quality. Smaller ones show less, but the rate strays further.

/// From one mini-GOP to the next, the shift rises by at most this, as long as there are bits to borrow.
inline constexpr QpQ8 kQpStep = 256 * 4;
/// A key picture's QP lies at most this far over its references', on the same condition.
inline constexpr QpQ8 kKeyQpStep = 256 * 2;
// Borrowing may leave this much debt after a P picture, after a key picture and after the first picture.
inline constexpr int kDebtMs = 250;
inline constexpr int kKeyDebtMs = 1200;
inline constexpr int kFirstDebtMs = 330;
// A mini-GOP or a key picture that borrows may take this share of what the VBV buffer holds.
inline constexpr ShareQ8 kBorrowShare = 128;
inline constexpr ShareQ8 kKeyBorrowShare = 205;

// ABR lowers the shift by at most this much for a mini-GOP, plus this much for each second that it lasts.
inline constexpr QpQ8 kFallPerMiniGop = 256;
inline constexpr QpQ8 kFallPerSecond = 256 * 5;
/// CBR lowers the shift by at most this much to use bits that would overflow the buffer.
inline constexpr QpQ8 kMaxSpareFall = 256 * 3;

// With no look-ahead, ABR starts at this shift or higher, and on a still picture at this QP or higher. It is
// better for the quality to rise from the first picture than to fall.
inline constexpr QpQ8 kFirstShift = 256 * 7;
inline constexpr QpQ8 kFirstStillQp = 256 * 20;

// Before a key picture that the VBV limits, the last pictures rise towards its QP by a step each, but not
// past the highest.
inline constexpr int kEasingFrames = 12;
inline constexpr QpQ8 kEasingStep = 256 * 2;
inline constexpr QpQ8 kHighestEasingQp = 256 * 44;

// Still pictures. Refining one further looks better until the next key picture, and worse then.

/// A still picture is refined as if a key picture could have this QP, however small the VBV buffer is.
inline constexpr QpQ8 kReadableQp = 256 * 37;
/// Refining leaves this share of the VBV buffer for a scene cut.
inline constexpr ShareQ8 kStillFullness = 179;
/// Refining stops where a key picture at a scene cut would leave more debt than this.
inline constexpr int kCutDebtMs = 500;
/// A key picture is at most this much finer than a still picture before it.
inline constexpr QpQ8 kMaxKeyFall = 256 * 6;

// The VBV buffer. A fuller one is readier for a surprise, but fewer of its bits even out the quality.

// A forecast must leave this share of the buffer at all times, and this share at its end.
inline constexpr ShareQ8 kLowestFullness = 26;
inline constexpr ShareQ8 kLastFullness = 150;
/// CBR keeps this share of the buffer empty, so that it does not overflow when pictures turn out small.
inline constexpr ShareQ8 kCbrRoom = 77;
/// A later key picture is taken to need at most this share of the buffer. Earlier pictures leave it that.
inline constexpr ShareQ8 kLaterKeyShare = 205;

// Attempts aim at these shares of a picture's limit. Higher ones fill a small buffer better, but more
// pictures are coded again.
inline constexpr ShareQ8 kAimedShare = 240;   ///< For an anchor's first attempt.
inline constexpr ShareQ8 kAimedBShare = 180;  ///< For a B picture's first attempt.
inline constexpr ShareQ8 kRetryShare = 250;
inline constexpr ShareQ8 kLastRetryShare = 228;  ///< For the last free attempt.

/// A B picture is at most this much finer than its anchor's shift makes it, however many bits would overflow.
inline constexpr QpQ8 kMaxBFall = 256 * 9;
/// A key picture is coded again if its size calls for a QP that is this far off. Less takes more attempts.
inline constexpr QpQ8 kKeyTolerance = 256 * 2;
/// A picture that takes less than this share of the bits that would otherwise overflow is coded again.
inline constexpr ShareQ8 kWastefulShare = 228;

// Rounding.

/// A macroblock keeps the QP of the one before unless its own is this far off, because a change takes bits.
inline constexpr QpQ8 kQpHysteresis = 256 * 3 / 4;
/// This takes its place where a job `holds_qps`. The wrong step costs little as long as lambda is right.
inline constexpr QpQ8 kWideQpHysteresis = 256 * 2;
// Deblocking starts at the first of these whole QPs, and blurs sharp text. Where a still picture is coded
// anew, the QPs up to the second are lowered to avoid it, which is worth their bits.
inline constexpr int kFirstDeblockedQp = 16;
inline constexpr int kLastAvoidedQp = 20;

}  // namespace vpipe::gpu
