#pragma once

// The retry rules say whether an attempt is accepted, and if not, how the next is to differ.
//
// A picture has a hard limit, `allowance`, which keeps the VBV, and a soft one, `max_bits`, which keeps the
// plan. Its attempts move the shift until one is too large and one fits, and then close the gap by bisection
// or by a `QpSplit`. A key picture instead follows the planner, which has run again with its size. If no QP
// is high enough, the macroblocks that there are no bits for become forced skips.
//
// The free attempts may try anything. If the last of them misses, `kLastAttempt` follows, which cannot.

#include "gpu/ratecontrol/size_model.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

struct Retry {
  Attempt attempt;
  QpQ8 shift;
  int split_bits = 0;  ///< The bits that a split at the too fine QP may add. 0 asks for no split.
  bool searches = false;
  bool skips_rest = false;
};

class RetryPlanner {
 public:
  /// `picture` must have recorded the attempt. `refined_qp` is `StreamRate`'s for an anchor and otherwise 0,
  /// and `key_shift` is the shift that a key picture's size now calls for.
  VPIPE_DEVICE RetryPlanner(const RateJob& job, const SizeModel& model, const PictureRate& picture,
                            QpQ8 refined_qp, QpQ8 key_shift)
      : job_(job),
        target_(job.target),
        model_(model),
        picture_(picture),
        refined_qp_(refined_qp),
        key_shift_(key_shift) {}

  VPIPE_DEVICE bool accepts() const {
    if (picture_.attempt == kLastAttempt) return true;
    if (picture_.bits > picture_.allowance) return false;
    if (picture_.skips_rest || attempts_left() == 0) return true;
    if (job_.key()) return accepts_key();
    if (picture_.attempt == kFirstAttempt && picture_.bits > picture_.max_bits) return at_top();
    if (picture_.too_large.bits == 0) {
      const bool can_fall = picture_.qp > 0 && picture_.shift > picture_.finest_shift;
      return picture_.bits >= picture_.min_bits || !can_fall || picture_.attempt != kFirstAttempt;
    }
    // A picture that was once too large should use most of its limit, by a split if it has not had one.
    return picture_.split.length > 0 || picture_.bits >= share_of(picture_.max_bits, kWastefulShare);
  }

  VPIPE_DEVICE Retry next() const {
    const bool has_fitted = picture_.fitting.bits != 0;
    if (attempts_left() == 0)
      return has_fitted ? repeat_fitting() : Retry{kLastAttempt, picture_.shift, 0, false, true};
    if (!has_fitted && is_out_of_qps()) return skip_the_rest();
    if (job_.key()) return next_key();
    if (picture_.too_large.bits == 0) return finer();
    if (!has_fitted) return coarser();
    // A split that is far finer than the rest would be short, and might not fit at all, so bisect first.
    const QpQ8 gap = picture_.fitting.shift - picture_.too_large.shift;
    if (attempts_left() > 1 && gap > 256 * 3 && picture_.too_large.bits / 4 > picture_.max_bits &&
        picture_.split.length == 0)
      return {following(), picture_.fitting.shift - gap / 2};
    return {following(), picture_.fitting.shift, bits_to_add(picture_.fitting.bits)};
  }

 private:
  VPIPE_DEVICE int attempts_left() const { return job_.last_free_attempt() - picture_.attempt; }
  VPIPE_DEVICE Attempt following() const { return static_cast<Attempt>(picture_.attempt + 1); }
  VPIPE_DEVICE bool at_top() const { return picture_.qp >= kTopQp - 64; }
  VPIPE_DEVICE QpQ8 shift_after(QpQ8 rise) const {
    return picture_.shift + minimum(rise, maximum(kTopQp - picture_.qp, 0));
  }

  /// Whether only forced skips can make the picture fit. At `kTopQp`, the one saving left is the new motion
  /// search before the third attempt.
  VPIPE_DEVICE bool is_out_of_qps() const {
    if (target_.bufsize == 0 || picture_.bits <= picture_.allowance) return false;
    return picture_.skips_rest || (at_top() && (job_.key() || picture_.attempt != kSecondAttempt));
  }

  /// The size that the next attempt aims at. It is lower after a split that overshot, by more than the
  /// excess, and in the last free attempt, which should not miss.
  VPIPE_DEVICE Bits aim() const {
    return share_of(picture_.max_bits, attempts_left() == 1 ? kLastRetryShare : kRetryShare) -
           (picture_.split.length > 0 ? 2 * (picture_.bits - picture_.allowance) + picture_.allowance / 16
                                      : 0);
  }

  VPIPE_DEVICE int bits_to_add(Bits base) const { return static_cast<int>(larger(aim() - base, 0)); }

  /// The same QPs and motion give the same size again.
  VPIPE_DEVICE Retry repeat_fitting() const { return {kLastAttempt, picture_.fitting.shift}; }

  /// Codes only a split, and skips the rest. `force_skips` is launched only from the third attempt on.
  VPIPE_DEVICE Retry skip_the_rest() const {
    const int fallback_bits = job_.key() ? target_.flat_bits : target_.skipped_bits;
    return {picture_.attempt == kFirstAttempt ? kThirdAttempt : following(), picture_.shift,
            bits_to_add(fallback_bits + aim() / 16), false, true};
  }

  VPIPE_DEVICE bool accepts_key() const {
    const QpQ8 rise = key_shift_ - picture_.shift;
    if (rise > 0) return rise <= kKeyTolerance || at_top();
    // A key picture that the VBV limits is the worst picture of its GOP, so it gets half the tolerance.
    const bool bounded = picture_.bits < picture_.min_bits || picture_.too_large.bits != 0;
    return -rise <= (bounded ? kKeyTolerance / 2 : kKeyTolerance) || picture_.qp <= 0;
  }

  /// A key picture goes where the planner says. If it broke its allowance, each miss adds to the margin.
  VPIPE_DEVICE Retry next_key() const {
    if (picture_.bits <= picture_.allowance) {
      const Trial& large = picture_.too_large;
      const QpQ8 lowest = large.bits != 0 ? large.shift + (picture_.shift - large.shift) / 8 : key_shift_;
      return {following(), maximum(key_shift_, lowest)};
    }
    const QpQ8 rise = maximum(key_shift_ - picture_.shift, 0) + 96 * picture_.attempt;
    if (const Trial& fitting = picture_.fitting; fitting.bits != 0) {
      // Near `kMaxQp` sizes follow no model, so the last attempts close in by bisection, and then by a split.
      const QpQ8 gap = fitting.shift - picture_.shift;
      if (attempts_left() == 1 && fitting.bits < picture_.max_bits / 2)
        return {following(), fitting.shift, bits_to_add(fitting.bits)};
      const QpQ8 step = maximum(rise, attempts_left() <= 2 ? gap / 2 : 0);
      return step >= gap && fitting.bits >= picture_.max_bits / 2
                 ? repeat_fitting()
                 : Retry{following(), picture_.shift + (step < gap ? step : gap / 2)};
    }
    return {following(), shift_after(attempts_left() == 1 ? kTopQp : attempts_left() <= 3 ? 2 * rise : rise)};
  }

  /// For a picture that left bits unused which would overflow the VBV buffer.
  VPIPE_DEVICE Retry finer() const {
    constexpr QpQ8 kMaxFall = 256 * 6;
    const Bits aim =
        smaller(share_of(picture_.max_bits, kRetryShare), picture_.min_bits * Bits{256} / kWastefulShare);
    const QpQ8 fall = minimum(minimum(model_.rise_between(aim, picture_.bits), kMaxFall), picture_.qp);
    return {following(), maximum(picture_.shift - fall, picture_.finest_shift)};
  }

  /// For a picture that has been too large in every attempt.
  VPIPE_DEVICE Retry coarser() const {
    // Motion that was chosen for a QP this much lower takes too many bits.
    constexpr QpQ8 kFar = 256 * 6;
    const QpQ8 slope =
        maximum(SizeModel::qp_per_doubling(picture_.earlier_too_large, picture_.last, 0), kQpPerDoubling);
    QpQ8 rise = model_.rise_between(picture_.bits, aim()) * (slope >> 4) / (kQpPerDoubling >> 4) + 64;
    // After each miss, the model is trusted less and the margin grows.
    if (picture_.attempt != kFirstAttempt) rise += attempts_left() == 1 ? rise + 256 * 3 : rise / 2 + 256;
    // Most of the bits may have gone into refining the references, which ends at their QP.
    if (picture_.attempt == kFirstAttempt && picture_.qp < refined_qp_)
      rise = minimum(rise, maximum(refined_qp_ - picture_.qp + 256, 256 * 3));
    // If the last free attempt missed, the whole picture would be skipped.
    if (attempts_left() == 1 && picture_.qp + rise > kTopQp && picture_.bits > picture_.allowance)
      return skip_the_rest();
    const QpQ8 shift = shift_after(rise);
    return {following(), shift, 0, shift - picture_.first_shift > kFar || picture_.qp + rise >= kTopQp};
  }

  const RateJob& job_;
  const RateTarget& target_;
  const SizeModel& model_;
  const PictureRate& picture_;
  QpQ8 refined_qp_;
  QpQ8 key_shift_;
};

}  // namespace vpipe::gpu
