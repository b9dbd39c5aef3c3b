#pragma once

#include "rate/size_model.cuh"

namespace vpipe::gpu {

/// How the attempt after one that missed is to differ.
struct Retry {
  int shift;
  int band_bits;  ///< What a band at the QP that was too large may add; 0 for no band.
  bool searches;
  bool holds_rest;
};

class RetryPlanner {
 public:
  /// `entry` has the attempt that missed among its trials.
  VPIPE_DEVICE RetryPlanner(const RateJob& job, const SizeModel& model, const LedgerEntry& entry)
      : job_(job), model_(model), entry_(entry) {}

  /// `bits` is what that attempt took.
  VPIPE_DEVICE Retry next(int bits) const {
    if (entry_.too_large.bits == 0) return finer(bits);
    // A band that overshot is cut by more than that, and the last attempt must not miss.
    const Bits aim = share_of(entry_.most, entry_.attempt == kThirdAttempt ? kLastRetryShare : kRetryShare) -
                     (entry_.band.length > 0 ? 2 * (bits - entry_.allowance) + entry_.allowance / 16 : 0);
    const auto over = [&](Bits base) { return static_cast<int>(larger(aim - base, 0)); };
    if (entry_.fitting.bits != 0) return {entry_.fitting.shift, over(entry_.fitting.bits), false, false};
    // At the top, only motion that was chosen for a lower QP can still be made cheaper.
    const bool at_top = entry_.qp >= kTopQp - 64 && (entry_.attempt == kFirstAttempt || job_.key());
    if (!at_top && !entry_.holds_rest && entry_.attempt != kThirdAttempt) return coarser(bits, aim);
    const int stand_in = job_.key() ? job_.target.flat_bits : job_.target.skipped_bits;
    return {entry_.shift, over(stand_in + aim / 16), false, true};
  }

 private:
  VPIPE_DEVICE Retry finer(int bits) const {
    constexpr int kLongestFall = 6 * 256;
    const Bits aim = smaller(share_of(entry_.most, kRetryShare), entry_.least * Bits{256} / kWastefulShare);
    return {entry_.shift - minimum(minimum(model_.rise_between(aim, bits), kLongestFall), entry_.qp), 0,
            false, false};
  }

  VPIPE_DEVICE Retry coarser(int bits, Bits aim) const {
    constexpr int kFar = 6 * 256;  // Motion that was chosen for a QP this much lower takes too many bits.
    int rise = model_.rise_between(bits, aim) + 64;
    if (job_.key()) rise = 256 * rise / kKeySlopeShare;
    // After one miss, it trusts less that bits fall by halves.
    if (entry_.attempt != kFirstAttempt) rise += rise / 2 + 256;
    // Most of the bits may have gone into refining the references, which ends at their QP.
    const int refined_qp = job_.anchor && !job_.key() ? job_.ledger->accounts.refined_qp : 0;
    if (entry_.attempt == kFirstAttempt && entry_.qp < refined_qp)
      rise = minimum(rise, maximum(refined_qp - entry_.qp + 256, 3 * 256));
    const int shift = entry_.shift + minimum(rise, maximum(kTopQp - entry_.qp, 0));
    return {shift, 0, shift - entry_.first_shift > kFar || entry_.qp + rise >= kTopQp, false};
  }

  const RateJob& job_;
  const SizeModel& model_;
  const LedgerEntry& entry_;
};

}  // namespace vpipe::gpu
