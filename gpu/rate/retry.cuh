#pragma once

#include "rate/size_model.cuh"

namespace vpipe::gpu {

/// How the attempt after one that missed is to differ.
struct Retry {
  int shift;
  int band_bits;  ///< What a band at the QP that was too large may add; 0 for no band.
  bool searches;
};

/// `entry` has the attempt that missed among its trials. `refined_qp` is that of a P picture's references, or
/// 0.
class RetryPlanner {
 public:
  VPIPE_DEVICE RetryPlanner(const SizeModel& model, const LedgerEntry& entry, int refined_qp)
      : model_(model), entry_(entry), refined_qp_(refined_qp) {}

  /// `bits` is what that attempt took.
  VPIPE_DEVICE Retry next(int bits) const {
    const Bits aim = share_of(entry_.allowance, kRetryShare);
    if (entry_.too_large.bits == 0) return {finer(aim), 0, false};
    if (entry_.fitting.bits == 0) return coarser(aim);
    // The last attempt must not miss again, and with no band it is the one that fitted.
    const Bits caution = entry_.band.length > 0 ? 3 * (bits - aim) : 0;
    return {entry_.fitting.shift, static_cast<int>(larger(aim - caution - entry_.fitting.bits, 0)), false};
  }

 private:
  VPIPE_DEVICE int finer(Bits aim) const {
    constexpr int kLongestFall = 6 * 256;
    const int fall =
        model_.rise_between(smaller(aim, entry_.least * Bits{256} / kWastefulShare), entry_.fitting.bits);
    return entry_.shift - minimum(minimum(fall, kLongestFall), entry_.qp);
  }

  VPIPE_DEVICE Retry coarser(Bits aim) const {
    constexpr int kFar = 6 * 256;  // Motion that was chosen for a QP this much lower takes too many bits.
    // Each attempt aims lower, and trusts less that bits fall by halves.
    int rise =
        model_.rise_between(entry_.too_large.bits, share_of(aim, 256 - 24 * entry_.attempt * entry_.attempt));
    rise += rise * entry_.attempt / 2 + 64;
    // Most of the bits may have gone into refining the references, which ends at their QP.
    if (entry_.attempt == kFirstAttempt && entry_.qp < refined_qp_)
      rise = minimum(rise, maximum(refined_qp_ - entry_.qp + 256, 3 * 256));
    const int shift = entry_.shift + minimum(rise, maximum(kTopQp - entry_.qp, 0));
    return {shift, 0, shift - entry_.first_shift > kFar || entry_.qp + rise >= kTopQp};
  }

  const SizeModel& model_;
  const LedgerEntry& entry_;
  int refined_qp_;
};

}  // namespace vpipe::gpu
