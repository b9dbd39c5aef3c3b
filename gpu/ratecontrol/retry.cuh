#pragma once

// Whether an attempt stands, and if not, how the next is to differ.

#include "gpu/ratecontrol/size_model.cuh"

namespace vpipe::gpu {

struct Retry {
  Attempt attempt;
  int shift;
  int split_bits = 0;  ///< What a band at the QP that was too large may add; 0 for no band.
  bool searches = false;
  bool skips_rest = false;
};

class RetryPlanner {
 public:
  /// `picture` has the attempt among its trials. `refined_qp` is an anchor's (see `StreamRate`), and
  /// `key_shift` what a key picture's size now calls for.
  VPIPE_DEVICE RetryPlanner(const RateJob& job, const SizeModel& model, const PictureRate& picture,
                            int refined_qp, int key_shift)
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
    if (picture_.attempt == kFirstAttempt && picture_.bits > picture_.most) return at_top();
    if (picture_.too_large.bits == 0) {
      const bool can_fall = picture_.qp > 0 && picture_.shift > picture_.finest_shift;
      return picture_.bits >= picture_.least || !can_fall || picture_.attempt != kFirstAttempt;
    }
    // One that wanted more than it should have is to get most of that, by a band if it has not had one.
    return picture_.split.length > 0 || picture_.bits >= share_of(picture_.most, kWastefulShare);
  }

  VPIPE_DEVICE Retry next() const {
    const bool has_fitted = picture_.fitting.bits != 0;
    if (attempts_left() == 0)
      return has_fitted ? repeat() : Retry{kLastAttempt, picture_.shift, 0, false, true};
    if (!has_fitted && is_out_of_qps()) return skipped();
    if (job_.key()) return next_key();
    if (picture_.too_large.bits == 0) return finer();
    if (!has_fitted) return coarser();
    // A band that is far finer than the rest would be narrow, and might not fit at all.
    const int gap = picture_.fitting.shift - picture_.too_large.shift;
    if (attempts_left() > 1 && gap > 3 * 256 && picture_.too_large.bits / 4 > picture_.most &&
        picture_.split.length == 0)
      return {following(), picture_.fitting.shift - gap / 2};
    return {following(), picture_.fitting.shift, over(picture_.fitting.bits)};
  }

 private:
  VPIPE_DEVICE int attempts_left() const { return job_.last_free_attempt() - picture_.attempt; }
  VPIPE_DEVICE Attempt following() const { return static_cast<Attempt>(picture_.attempt + 1); }
  VPIPE_DEVICE bool at_top() const { return picture_.qp >= kTopQp - 64; }
  VPIPE_DEVICE int shift_after(int rise) const {
    return picture_.shift + minimum(rise, maximum(kTopQp - picture_.qp, 0));
  }

  /// At the top, only motion that was chosen for a lower QP can still be made cheaper.
  VPIPE_DEVICE bool is_out_of_qps() const {
    if (target_.bufsize == 0 || picture_.bits <= picture_.allowance) return false;
    return picture_.skips_rest || (at_top() && (job_.key() || picture_.attempt != kSecondAttempt));
  }

  /// A band that overshot is cut by more than that, and the last free attempt should not miss.
  VPIPE_DEVICE Bits aim() const {
    return share_of(picture_.most, attempts_left() == 1 ? kLastRetryShare : kRetryShare) -
           (picture_.split.length > 0 ? 2 * (picture_.bits - picture_.allowance) + picture_.allowance / 16
                                      : 0);
  }

  VPIPE_DEVICE int over(Bits base) const { return static_cast<int>(larger(aim() - base, 0)); }

  /// The same QPs and motion give the same size again.
  VPIPE_DEVICE Retry repeat() const { return {kLastAttempt, picture_.fitting.shift}; }

  /// `force_skips` is launched from the third attempt on.
  VPIPE_DEVICE Retry skipped() const {
    const int fallback_bits = job_.key() ? target_.flat_bits : target_.skipped_bits;
    return {picture_.attempt == kFirstAttempt ? kThirdAttempt : following(), picture_.shift,
            over(fallback_bits + aim() / 16), false, true};
  }

  VPIPE_DEVICE bool accepts_key() const {
    const int rise = key_shift_ - picture_.shift;
    if (rise > 0) return rise <= kKeyTolerance || at_top();
    // One that the buffer bounds is the worst picture of its GOP.
    const bool bounded = picture_.bits < picture_.least || picture_.too_large.bits != 0;
    return -rise <= (bounded ? kKeyTolerance / 2 : kKeyTolerance) || picture_.qp <= 0;
  }

  /// Each miss adds to the margin.
  VPIPE_DEVICE Retry next_key() const {
    if (picture_.bits <= picture_.allowance) {
      const Trial& large = picture_.too_large;
      const int lowest = large.bits != 0 ? large.shift + (picture_.shift - large.shift) / 8 : key_shift_;
      return {following(), maximum(key_shift_, lowest)};
    }
    const int rise = maximum(key_shift_ - picture_.shift, 0) + 96 * picture_.attempt;
    if (const Trial& fitting = picture_.fitting; fitting.bits != 0) {
      // Near QP 51 sizes follow no model, so the last attempts close in by halves, and then by a band.
      const int gap = fitting.shift - picture_.shift;
      if (attempts_left() == 1 && fitting.bits < picture_.most / 2)
        return {following(), fitting.shift, over(fitting.bits)};
      const int step = maximum(rise, attempts_left() <= 2 ? gap / 2 : 0);
      return step >= gap && fitting.bits >= picture_.most / 2
                 ? repeat()
                 : Retry{following(), picture_.shift + (step < gap ? step : gap / 2)};
    }
    return {following(), shift_after(attempts_left() == 1 ? kTopQp : attempts_left() <= 3 ? 2 * rise : rise)};
  }

  VPIPE_DEVICE Retry finer() const {
    constexpr int kLongestFall = 6 * 256;
    const Bits aim =
        smaller(share_of(picture_.most, kRetryShare), picture_.least * Bits{256} / kWastefulShare);
    const int fall = minimum(minimum(model_.rise_between(aim, picture_.bits), kLongestFall), picture_.qp);
    return {following(), maximum(picture_.shift - fall, picture_.finest_shift)};
  }

  VPIPE_DEVICE Retry coarser() const {
    constexpr int kFar = 6 * 256;  // Motion that was chosen for a QP this much lower takes too many bits.
    const int slope = maximum(SizeModel::qp_per_doubling(picture_.larger, picture_.last, 0), kQpPerDoubling);
    int rise = model_.rise_between(picture_.bits, aim()) * (slope >> 4) / (kQpPerDoubling >> 4) + 64;
    // After each miss, it trusts less that bits fall by halves.
    if (picture_.attempt != kFirstAttempt) rise += attempts_left() == 1 ? rise + 768 : rise / 2 + 256;
    // Most of the bits may have gone into refining the references, which ends at their QP.
    if (picture_.attempt == kFirstAttempt && picture_.qp < refined_qp_)
      rise = minimum(rise, maximum(refined_qp_ - picture_.qp + 256, 3 * 256));
    // If the last free attempt missed, all of the picture would be frozen.
    if (attempts_left() == 1 && picture_.qp + rise > kTopQp && picture_.bits > picture_.allowance)
      return skipped();
    const int shift = shift_after(rise);
    return {following(), shift, 0, shift - picture_.first_shift > kFar || picture_.qp + rise >= kTopQp};
  }

  const RateJob& job_;
  const RateTarget& target_;
  const SizeModel& model_;
  const PictureRate& picture_;
  int refined_qp_;
  int key_shift_;
};

}  // namespace vpipe::gpu
