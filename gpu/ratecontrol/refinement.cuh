#pragma once

// A still picture takes no bits to keep, so all that come in could refine it. But the next key picture must
// code it in one go, and the further it was refined, the further the quality then falls.

#include "gpu/ratecontrol/budget.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// Sets the floor of a still picture's shift. Each lane of a warp may ask about another shift.
class RefinementLimit {
 public:
  /// `planned_qp` is the anchor's mean QP with no shift.
  VPIPE_DEVICE RefinementLimit(const RateJob& job, const StreamRate& stream, const SizeModel& model,
                               const RateTracker& tracker, const Budget& budget, QpQ8 planned_qp)
      : job_(job),
        target_(job.target),
        forecast_(job.forecast),
        stream_(stream),
        model_(model),
        tracker_(tracker),
        budget_(budget),
        qp_(planned_qp) {}

  VPIPE_DEVICE bool applies() const { return forecast_.still || (job_.key() && stream_.was_still); }

  VPIPE_DEVICE bool allows(QpQ8 shift) const {
    const QpQ8 qp = qp_ + shift;
    const bool averages = target_.bitrate != 0;
    if (forecast_.first == 0) return !averages || qp >= minimum(kFirstStillQp, qp_ + kKeyQpStep);
    if (qp >= stream_.refined_qp) return true;
    if (averages && qp < forecast_.finest_qp) return false;
    // An easy slide must not set a standard that the next cannot meet.
    if (job_.key()) return !averages || qp >= minimum(stream_.refined_qp, kReadableQp) - kMaxKeyFall;
    const Bits bits = model_.anchor_bits(qp);
    return (target_.bufsize == 0 || vbv_allows(qp, bits)) && (!averages || average_allows(qp, bits));
  }

 private:
  /// A key picture must fit the VBV buffer at not much more than `qp`, and must find the buffer well filled.
  /// Neither rule may keep text from becoming readable.
  VPIPE_DEVICE bool vbv_allows(QpQ8 qp, Bits bits) const {
    const auto fits = [&](ComplexityQ4 complexity, QpQ8 key_qp) {
      return key_qp >= kReadableQp ||
             model_.key_bits(complexity, key_qp) <= share_of(target_.bufsize, kAimedShare);
    };
    if (!fits(forecast_.intra_complexity, qp + forecast_.cut_qp_gap) ||
        !fits(forecast_.tail_key_complexity, qp + forecast_.key_qp_gap))
      return false;
    return bits <= budget_.bits_above(qp < kReadableQp ? kStillFullness : kStillFullness / 2) &&
           (forecast_.key_run > 1 || bits <= budget_.bits_above(256) + budget_.inflow_until_key());
  }

  /// ABR must afford periodic key pictures that keep this quality, and one at a scene cut that comes near it.
  VPIPE_DEVICE bool average_allows(QpQ8 qp, Bits bits) const {
    const Bits periodic =
        budget_.bounded(model_.key_bits(forecast_.tail_key_complexity, qp + kKeyQpStep)) * forecast_.key_run;
    if (forecast_.phase_after > 0 && periodic > forecast_.gop_budget) return false;
    if (target_.cbr) return true;
    const Bits debt = tracker_.debt_after(bits);
    const Bits at_cut = budget_.bounded(
        model_.key_bits(forecast_.intra_complexity,
                        qp + maximum(minimum(forecast_.cut_qp_gap, forecast_.key_qp_gap) / 2, kKeyQpStep)));
    return debt + budget_.savings(periodic, forecast_.phase_after) <= tracker_.bits_in(kToleranceMs) &&
           debt + at_cut <= tracker_.bits_in(kCutDebtMs);
  }

  const RateJob& job_;
  const RateTarget& target_;
  const Forecast& forecast_;
  const StreamRate& stream_;
  const SizeModel& model_;
  const RateTracker& tracker_;
  const Budget& budget_;
  QpQ8 qp_;
};

}  // namespace vpipe::gpu
