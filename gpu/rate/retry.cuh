#pragma once

// Whether an attempt stands, and if not, how the next is to differ.

#include "gpu/rate/size_model.cuh"

namespace vpipe::gpu {

struct Retry {
  Attempt attempt;
  int shift;
  int band_bits = 0;  ///< What a band at the QP that was too large may add; 0 for no band.
  bool searches = false;
  bool holds_rest = false;
};

class RetryPlanner {
 public:
  /// `entry` has the attempt among its trials. `refined_qp` is an anchor's (see `Accounts`), and `key_shift`
  /// what a key picture's size now calls for.
  VPIPE_DEVICE RetryPlanner(const RateJob& job, const SizeModel& model, const LedgerEntry& entry,
                            int refined_qp, int key_shift)
      : job_(job),
        target_(job.target),
        model_(model),
        entry_(entry),
        refined_qp_(refined_qp),
        key_shift_(key_shift) {}

  VPIPE_DEVICE bool accepts() const {
    if (entry_.attempt == kLastAttempt) return true;
    if (entry_.bits > entry_.allowance) return false;
    if (entry_.holds_rest || attempts_left() == 0) return true;
    if (job_.key()) return accepts_key();
    if (entry_.attempt == kFirstAttempt && entry_.bits > entry_.most) return at_top();
    if (entry_.too_large.bits == 0) {
      const bool can_fall = entry_.qp > 0 && entry_.shift > entry_.finest_shift;
      return entry_.bits >= entry_.least || !can_fall || entry_.attempt != kFirstAttempt;
    }
    // One that wanted more than it should have is to get most of that, by a band if it has not had one.
    return entry_.band.length > 0 || entry_.bits >= share_of(entry_.most, kWastefulShare);
  }

  VPIPE_DEVICE Retry next() const {
    const bool has_fitted = entry_.fitting.bits != 0;
    if (attempts_left() == 0)
      return has_fitted ? repeat() : Retry{kLastAttempt, entry_.shift, 0, false, true};
    if (!has_fitted && is_out_of_qps()) return held();
    if (job_.key()) return next_key();
    if (entry_.too_large.bits == 0) return finer();
    if (!has_fitted) return coarser();
    // A band that is far finer than the rest would be narrow, and might not fit at all.
    const int gap = entry_.fitting.shift - entry_.too_large.shift;
    if (attempts_left() > 1 && gap > 3 * 256 && entry_.too_large.bits / 4 > entry_.most &&
        entry_.band.length == 0)
      return {following(), entry_.fitting.shift - gap / 2};
    return {following(), entry_.fitting.shift, over(entry_.fitting.bits)};
  }

 private:
  VPIPE_DEVICE int attempts_left() const { return job_.last_free_attempt() - entry_.attempt; }
  VPIPE_DEVICE Attempt following() const { return static_cast<Attempt>(entry_.attempt + 1); }
  VPIPE_DEVICE bool at_top() const { return entry_.qp >= kTopQp - 64; }
  VPIPE_DEVICE int shift_after(int rise) const {
    return entry_.shift + minimum(rise, maximum(kTopQp - entry_.qp, 0));
  }

  /// At the top, only motion that was chosen for a lower QP can still be made cheaper.
  VPIPE_DEVICE bool is_out_of_qps() const {
    if (target_.bufsize == 0 || entry_.bits <= entry_.allowance) return false;
    return entry_.holds_rest || (at_top() && (job_.key() || entry_.attempt != kSecondAttempt));
  }

  /// A band that overshot is cut by more than that, and the last free attempt should not miss.
  VPIPE_DEVICE Bits aim() const {
    return share_of(entry_.most, attempts_left() == 1 ? kLastRetryShare : kRetryShare) -
           (entry_.band.length > 0 ? 2 * (entry_.bits - entry_.allowance) + entry_.allowance / 16 : 0);
  }

  VPIPE_DEVICE int over(Bits base) const { return static_cast<int>(larger(aim() - base, 0)); }

  /// The same QPs and motion give the same size again.
  VPIPE_DEVICE Retry repeat() const { return {kLastAttempt, entry_.fitting.shift}; }

  /// `hold_still` is launched from the third attempt on.
  VPIPE_DEVICE Retry held() const {
    const int stand_in = job_.key() ? target_.flat_bits : target_.skipped_bits;
    return {entry_.attempt == kFirstAttempt ? kThirdAttempt : following(), entry_.shift,
            over(stand_in + aim() / 16), false, true};
  }

  VPIPE_DEVICE bool accepts_key() const {
    const int rise = key_shift_ - entry_.shift;
    if (rise > 0) return rise <= kKeyTolerance || at_top();
    // One that the buffer bounds is the worst picture of its GOP.
    const bool bounded = entry_.bits < entry_.least || entry_.too_large.bits != 0;
    return -rise <= (bounded ? kKeyTolerance / 2 : kKeyTolerance) || entry_.qp <= 0;
  }

  /// Each miss adds to the margin.
  VPIPE_DEVICE Retry next_key() const {
    if (entry_.bits <= entry_.allowance) {
      const Trial& large = entry_.too_large;
      const int lowest = large.bits != 0 ? large.shift + (entry_.shift - large.shift) / 8 : key_shift_;
      return {following(), maximum(key_shift_, lowest)};
    }
    const int rise = maximum(key_shift_ - entry_.shift, 0) + 96 * entry_.attempt;
    if (const Trial& fitting = entry_.fitting; fitting.bits != 0) {
      // Near QP 51 sizes follow no model, so the last attempts close in by halves, and then by a band.
      const int gap = fitting.shift - entry_.shift;
      if (attempts_left() == 1 && fitting.bits < entry_.most / 2)
        return {following(), fitting.shift, over(fitting.bits)};
      const int step = maximum(rise, attempts_left() <= 2 ? gap / 2 : 0);
      return step >= gap && fitting.bits >= entry_.most / 2
                 ? repeat()
                 : Retry{following(), entry_.shift + (step < gap ? step : gap / 2)};
    }
    return {following(), shift_after(attempts_left() == 1 ? kTopQp : attempts_left() <= 3 ? 2 * rise : rise)};
  }

  VPIPE_DEVICE Retry finer() const {
    constexpr int kLongestFall = 6 * 256;
    const Bits aim = smaller(share_of(entry_.most, kRetryShare), entry_.least * Bits{256} / kWastefulShare);
    const int fall = minimum(minimum(model_.rise_between(aim, entry_.bits), kLongestFall), entry_.qp);
    return {following(), maximum(entry_.shift - fall, entry_.finest_shift)};
  }

  VPIPE_DEVICE Retry coarser() const {
    constexpr int kFar = 6 * 256;  // Motion that was chosen for a QP this much lower takes too many bits.
    const int slope = maximum(SizeModel::qp_per_doubling(entry_.larger, entry_.last, 0), kQpPerDoubling);
    int rise = model_.rise_between(entry_.bits, aim()) * (slope >> 4) / (kQpPerDoubling >> 4) + 64;
    // After each miss, it trusts less that bits fall by halves.
    if (entry_.attempt != kFirstAttempt) rise += attempts_left() == 1 ? rise + 768 : rise / 2 + 256;
    // Most of the bits may have gone into refining the references, which ends at their QP.
    if (entry_.attempt == kFirstAttempt && entry_.qp < refined_qp_)
      rise = minimum(rise, maximum(refined_qp_ - entry_.qp + 256, 3 * 256));
    // If the last free attempt missed, all of the picture would be frozen.
    if (attempts_left() == 1 && entry_.qp + rise > kTopQp && entry_.bits > entry_.allowance) return held();
    const int shift = shift_after(rise);
    return {following(), shift, 0, shift - entry_.first_shift > kFar || entry_.qp + rise >= kTopQp};
  }

  const RateJob& job_;
  const RateTarget& target_;
  const SizeModel& model_;
  const LedgerEntry& entry_;
  int refined_qp_;
  int key_shift_;
};

}  // namespace vpipe::gpu
