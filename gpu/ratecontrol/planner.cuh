#pragma once

// Chooses how far a group's QPs are shifted from those that were planned. One shift for all that is foreseen
// gives the best quality, so it is the lowest that keeps the average and the cap over the whole forecast. But
// the eye notices a fall more than a level, so the shift rises by steps as long as there are bits to borrow.

#include "gpu/ratecontrol/refinement.cuh"

namespace vpipe::gpu {

struct Shifts {
  int mini_gop;
  int anchor;  ///< It is higher if the buffer is too small for the anchor, or for a key picture soon after.
  int finest;  ///< What the anchor's may fall to, should it take less than was expected.
};

/// Each lane of a warp weighs another shift.
class Planner {
 public:
  /// `planned_qp` is the anchor's mean.
  VPIPE_DEVICE Planner(const RateJob& job, Outlook& outlook, int planned_qp)
      : job_(job),
        target_(job.target),
        forecast_(job.forecast),
        stream_(outlook.stream),
        model_(job, outlook.stream),
        tracker_(job, outlook.stream),
        budget_(job, outlook),
        refinement_(job, outlook, planned_qp),
        qp_(planned_qp) {}

  /// Warp-wide, once the first lane has set the outlook's accounts.
  VPIPE_DEVICE Shifts choose() const {
    budget_.weigh();
    int shift = lowest([&](int tried) { return is_enough(tried); });
    if (const int step = highest_step(); shift > step)
      shift = clamp(lowest([&](int tried) { return can_borrow(tried); }), step, shift);
    int finest = least_shift();
    if (refinement_.applies()) {
      finest = lowest([&](int tried) { return refinement_.allows(tried); });
    } else if (fills_slowly()) {
      finest = maximum(finest, stream_.shift - kLongestSpareFall);
    }
    shift = maximum(shift, finest);
    if (nears_key()) finest = maximum(finest, lowest([&](int tried) { return eases_into_key(tried); }));
    int own = maximum(shift, finest);
    const Bits aim = share_of(budget_.allowance(), kAimedShare);
    if (has_vbv() && anchor_bits(own) > aim)
      own = lowest([&](int tried) { return anchor_bits(tried) <= aim; });
    simt::sync_warp();
    return {shift, own, finest};
  }

  /// `room` is what the buffer surely holds.
  VPIPE_DEVICE PictureRate picture_for(const Shifts& shifts, Bits room) const {
    PictureRate picture{};
    picture.fill = forecast_.pictures[0].fill;
    picture.complexity = forecast_.pictures[0].complexity;
    picture.planned_qp = qp_;
    const bool renews_still = refinement_.applies() && (job_.key() || forecast_.band_complexity > 0);
    if (target_.bitrate != 0) picture.deblocking = renews_still ? Deblocking::coarse_only : Deblocking::on;
    picture.estimate = static_cast<int>(smaller(anchor_bits(shifts.anchor), INT32_MAX / 2));
    picture.room = static_cast<int>(room);
    picture.allowance = has_vbv() ? static_cast<int>(budget_.allowance()) : INT32_MAX;
    const Bits spare =
        target_.constant ? larger(budget_.spare_bits() - budget_.own_b_bits(shifts.anchor), 0) : 0;
    picture.leeway = static_cast<int>(leeway(picture.estimate));
    picture.most =
        static_cast<int>(smaller(picture.allowance, larger(picture.estimate, spare) + picture.leeway));
    picture.least = static_cast<int>(share_of(smaller(spare, picture.most), kWastefulShare));
    picture.shift = picture.first_shift = shifts.anchor;
    picture.finest_shift = shifts.finest;
    // One that the buffer holds back is coded again if that proves needless.
    const int unbounded = maximum(shifts.mini_gop, shifts.finest);
    if (shifts.anchor > unbounded + kKeyTolerance && picture.least < picture.most / 2) {
      picture.least = picture.most / 2;
      picture.finest_shift = unbounded;
    }
    return picture;
  }

 private:
  VPIPE_DEVICE bool has_vbv() const { return target_.bufsize != 0; }
  VPIPE_DEVICE bool looks_ahead() const { return forecast_.stretches > 0; }
  VPIPE_DEVICE Bits anchor_bits(int shift) const { return model_.anchor_bits(qp_ + shift); }
  VPIPE_DEVICE int least_shift() const { return target_.bitrate == 0 ? 0 : -maximum(target_.qp, qp_); }

  /// Warp-wide. The lowest shift for which `holds`, as it must for all higher ones too; or the highest of
  /// all. The first round looks near the last group's shift, and mostly that is the only one.
  template <class Holds>
  VPIPE_DEVICE int lowest(Holds holds) const {
    constexpr int kNear = 31 * 40;
    const int least = least_shift();
    const int most = maximum(kTopQp - minimum(target_.qp, qp_), least);
    int low = clamp(stream_.shift - kNear / 2, least, most);
    int high = minimum(low + kNear, most);
#pragma unroll 1
    for (int round = 0; round < 3; ++round) {
      const auto at = [&](int i) { return low + (high - low) * i / 31; };
      const std::uint32_t holding = simt::ballot(holds(at(lane())));
      const int first = lowest_bit(holding | 1U << 31);
      const int found = at(first);
      const int below = at(maximum(first - 1, 0));
      const bool is_higher = round == 0 && holding == 0;
      low = round == 0 && first == 0 ? least : is_higher ? found : below;
      high = is_higher ? most : found;
      if (high - low <= kNear / 31) break;
    }
    return high;
  }

  VPIPE_DEVICE bool is_enough(int shift) const {
    const Bits anchor = anchor_bits(shift);
    if (target_.constant && anchor + budget_.own_b_bits(shift) <= budget_.spare_bits()) return true;
    return (target_.bitrate == 0 || (shift >= lowest_step() && budget_.keeps_average(shift, anchor))) &&
           (!has_vbv() || budget_.keeps_vbv(shift, anchor));
  }

  /// Under some QP, noise is coded too and the size leaps, which no model foresees. So an average's shift
  /// falls by steps.
  VPIPE_DEVICE int lowest_step() const {
    if (forecast_.first == 0 && !looks_ahead()) return kFirstShift;
    if (job_.key() || forecast_.still) return least_shift();
    return stream_.shift - kFallAMiniGop -
           static_cast<int>(Bits{kFallASecond} * forecast_.own.fill.budget / target_.bitrate);
  }

  /// Bits that would be lost do not justify such a leap either, unless the buffer is too small to even out
  /// anything.
  VPIPE_DEVICE bool fills_slowly() const {
    return target_.constant && !job_.key() && target_.bufsize / 4 >= forecast_.usual.fill.inflow;
  }

  /// The highest shift that keeps the quality near the last group's. A still picture keeps its quality at any
  /// shift, so after one, and before any key picture, the references' QP counts too.
  VPIPE_DEVICE int highest_step() const {
    if (forecast_.first == 0) return looks_ahead() ? kTopQp : target_.bitrate != 0 ? kFirstShift : 0;
    const int refined_qp = stream_.refined_qp;
    int step = stream_.shift + (job_.key() ? maximum(key_step(), kStep) : kStep);
    if (job_.key()) {
      // Another scene's QPs are planned otherwise, for a reason.
      const int planned_qp = stream_.was_still ? qp_ : target_.qp + stream_.last_key_offset;
      step = minimum(step, refined_qp + key_step() - planned_qp);
    } else if (stream_.was_still && !forecast_.still) {
      step = minimum(step, refined_qp + kStep - qp_);
    } else if (stream_.was_key && !looks_ahead()) {
      step = stream_.shift + kStep / 4;  // The plans step up here already.
    }
    return maximum(step, least_shift());
  }

  /// It grows with the debt, or a short GOP would borrow all that it can before it had come down.
  VPIPE_DEVICE int key_step() const {
    if (target_.bitrate == 0) return kKeyStep;
    const Bits debt = smaller(larger(stream_.debt, 0), tracker_.bits_in(kCutDebtMs));
    return kKeyStep + static_cast<int>(kStep * debt / tracker_.bits_in(kCutDebtMs));
  }

  /// Whether the group may take its bits now, and leave it to later ones to make up for them.
  VPIPE_DEVICE bool can_borrow(int shift) const {
    const Bits bits = anchor_bits(shift) + budget_.own_b_bits(shift);
    return (!has_vbv() || bits <= buffer_loan()) && (target_.bitrate == 0 || average_lends(bits));
  }

  VPIPE_DEVICE Bits buffer_loan() const {
    const Bits at_hand = budget_.allowance() + budget_.b_inflow();
    // After a still picture another is likely, which needs nothing left over.
    if (job_.key()) return share_of(at_hand, stream_.was_still ? kAimedShare : kKeyLoanShare);
    const Bits deferred = share_of(at_hand, forecast_.sudden ? kLaterKeyShare : kLoanShare);
    if (forecast_.key_run > 1) return deferred;
    return smaller(deferred, budget_.bits_above(kLoanShare) + budget_.inflow_until_key() / 2);
  }

  VPIPE_DEVICE bool average_lends(Bits bits) const {
    const Bits debt = tracker_.debt_after(bits);
    if (forecast_.first == 0) return debt <= smaller(tracker_.bits_in(kFirstDebtMs), forecast_.gop_budget);
    if (job_.key() || forecast_.sudden)
      return debt <=
             smaller(tracker_.bits_in(kKeyDebtMs), tracker_.bits_in(kCutDebtMs) + forecast_.gop_budget);
    // The model knows little of a new scene, and ruining pictures that are cheap would repay nothing.
    return debt <= tracker_.bits_in(kDebtMs) || (stream_.was_key && !looks_ahead()) || stream_.was_cheap;
  }

  VPIPE_DEVICE bool nears_key() const {
    return has_vbv() && !job_.key() && forecast_.key_run == 1 && forecast_.frames_to_key < kEasingFrames;
  }

  /// Whether the quality comes down in time to that of a key picture which the buffer bounds. That costs
  /// little, as nothing inherits from a GOP's last pictures.
  VPIPE_DEVICE bool eases_into_key(int shift) const {
    const int qp = target_.qp + stream_.key_offset + shift + kStep + kEasingStep * forecast_.frames_to_key;
    return qp >= kHighestEasingQp ||
           model_.key_bits(forecast_.next_key_complexity, qp) <= share_of(target_.bufsize, kAimedShare);
  }

  /// By how much a P picture may exceed what was planned for it.
  VPIPE_DEVICE Bits leeway(Bits estimate) const {
    if (!has_vbv() || job_.key()) return INT32_MAX;
    // What a key picture will soon need could not flow in again.
    const Bits inflow = budget_.b_inflow() + budget_.inflow_until_key();
    if (forecast_.key_run == 1 && inflow < target_.bufsize) return larger(inflow / 4, target_.bufsize / 8);
    // One may come at any time, with a scene cut.
    return forecast_.sudden ? INT32_MAX : estimate / 2 + target_.bufsize / 4;
  }

  const RateJob& job_;
  const RateTarget& target_;
  const Forecast& forecast_;
  const StreamRate& stream_;
  SizeModel model_;
  RateTracker tracker_;
  Budget budget_;
  RefinementLimit refinement_;
  int qp_;
};

}  // namespace vpipe::gpu
