#pragma once

// The rate planner chooses one shift for all the planned QPs of a mini-GOP, in four steps.
//
//   1. The same shift for everything foreseen gives the best quality, so it starts from the lowest that keeps
//      the average bitrate and the VBV over the whole forecast.
//   2. The eye notices a fall in quality more than its level, so the shift rises from the last mini-GOP's by
//      only a step, as long as there are bits to borrow.
//   3. The shift gets a floor, so that a still picture is not refined far past what a key picture can give
//      it.
//   4. The anchor alone rises further if a key picture is near, or if it would not fit the VBV buffer.

#include "gpu/ratecontrol/refinement.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

struct Shifts {
  QpQ8 mini_gop;
  /// It is higher if the VBV buffer is too small for the anchor, or for a key picture soon after.
  QpQ8 anchor;
  QpQ8 finest;  ///< A retry may lower the anchor's shift to this, if it took less than was expected.
};

/// One warp runs the planner, and each lane tries another shift.
class Planner {
 public:
  /// `planned_qp` is the anchor's mean QP with no shift.
  VPIPE_DEVICE Planner(const RateJob& job, Projection& projection, QpQ8 planned_qp)
      : job_(job),
        target_(job.target),
        forecast_(job.forecast),
        stream_(projection.stream),
        model_(job, projection.stream),
        tracker_(job, projection.stream),
        budget_(job, projection),
        qp_(planned_qp) {}

  /// Warp-wide, once the first lane has set the projection's `stream`.
  VPIPE_DEVICE Shifts choose() const {
    budget_.project();
    QpQ8 shift = lowest([&](QpQ8 tried) { return is_enough(tried); });
    if (const QpQ8 step = highest_step(); shift > step)
      shift = clamp(lowest([&](QpQ8 tried) { return can_borrow(tried); }), step, shift);
    QpQ8 finest = least_shift();
    if (refinement().applies()) {
      finest = lowest([&](QpQ8 tried) { return refinement().allows(tried); });
    } else if (fills_slowly()) {
      finest = maximum(finest, stream_.shift - kMaxSpareFall);
    }
    shift = maximum(shift, finest);
    if (nears_key()) finest = maximum(finest, lowest([&](QpQ8 tried) { return eases_into_key(tried); }));
    QpQ8 anchor = maximum(shift, finest);
    const Bits aim = share_of(budget_.allowance(), kAimedShare);
    if (has_vbv() && anchor_bits(anchor) > aim)
      anchor = lowest([&](QpQ8 tried) { return anchor_bits(tried) <= aim; });
    simt::sync_warp();
    return {shift, anchor, finest};
  }

  /// The anchor's first attempt and its limits. `room` is what the VBV buffer holds at worst.
  VPIPE_DEVICE PictureRate picture_for(const Shifts& shifts, Bits room) const {
    PictureRate picture{};
    picture.fill = forecast_.pictures[0].fill;
    picture.complexity = forecast_.pictures[0].complexity;
    picture.planned_qp = qp_;
    const bool renews_still = refinement().applies() && (job_.key() || forecast_.band_complexity > 0);
    if (target_.bitrate != 0) picture.deblocking = renews_still ? Deblocking::coarse_only : Deblocking::on;
    picture.estimate = static_cast<int>(smaller(anchor_bits(shifts.anchor), INT32_MAX / 2));
    picture.room = static_cast<int>(room);
    picture.allowance = has_vbv() ? static_cast<int>(budget_.allowance()) : INT32_MAX;
    const Bits spare =
        target_.cbr ? larger(budget_.spare_bits() - budget_.b_picture_bits(shifts.anchor), 0) : 0;
    picture.leeway = static_cast<int>(leeway(picture.estimate));
    picture.max_bits =
        static_cast<int>(smaller(picture.allowance, larger(picture.estimate, spare) + picture.leeway));
    picture.min_bits = static_cast<int>(share_of(smaller(spare, picture.max_bits), kWastefulShare));
    picture.shift = picture.first_shift = shifts.anchor;
    picture.finest_shift = shifts.finest;
    // If the VBV has raised the anchor's QP and it turns out small, it is coded again at a lower one.
    const QpQ8 unbounded = maximum(shifts.mini_gop, shifts.finest);
    if (shifts.anchor > unbounded + kKeyTolerance && picture.min_bits < picture.max_bits / 2) {
      picture.min_bits = picture.max_bits / 2;
      picture.finest_shift = unbounded;
    }
    return picture;
  }

 private:
  static constexpr QpQ8 kResolution = 40;  ///< `lowest` may return this much more than the lowest.

  /// It is no member, because a planner that referred to itself would be put in local memory.
  VPIPE_DEVICE RefinementLimit refinement() const { return {job_, stream_, model_, tracker_, budget_, qp_}; }

  VPIPE_DEVICE bool has_vbv() const { return target_.bufsize != 0; }
  VPIPE_DEVICE bool looks_ahead() const { return forecast_.spans > 0; }
  VPIPE_DEVICE Bits anchor_bits(QpQ8 shift) const { return model_.anchor_bits(qp_ + shift); }
  VPIPE_DEVICE QpQ8 least_shift() const { return target_.bitrate == 0 ? 0 : -maximum(target_.qp, qp_); }

  /// Warp-wide. Returns the lowest shift that `holds`, or the highest of all if none does. What holds for one
  /// shift must hold for every higher one. Each round tries 32 shifts. The first looks near the last
  /// mini-GOP's, and is mostly the only round.
  template <class Holds>
  VPIPE_DEVICE QpQ8 lowest(Holds holds) const {
    constexpr QpQ8 kNear = 31 * kResolution;
    const QpQ8 least = least_shift();
    const QpQ8 most = maximum(kTopQp - minimum(target_.qp, qp_), least);
    QpQ8 low = clamp(stream_.shift - kNear / 2, least, most);
    QpQ8 high = minimum(low + kNear, most);
#pragma unroll 1
    for (int round = 0; round < 3; ++round) {
      const auto at = [&](int i) { return low + (high - low) * i / 31; };
      const std::uint32_t holding = simt::ballot(holds(at(lane())));
      const int first = lowest_bit(holding | 1U << 31);
      const QpQ8 found = at(first);
      const QpQ8 below = at(maximum(first - 1, 0));
      const bool is_higher = round == 0 && holding == 0;
      low = round == 0 && first == 0 ? least : is_higher ? found : below;
      high = is_higher ? most : found;
      if (high - low <= kResolution) break;
    }
    return high;
  }

  VPIPE_DEVICE bool is_enough(QpQ8 shift) const {
    const Bits anchor = anchor_bits(shift);
    if (target_.cbr && anchor + budget_.b_picture_bits(shift) <= budget_.spare_bits()) return true;
    const bool is_past_average = target_.bitrate == 0 || shift + kResolution >= target_.bounded_shift;
    return (is_past_average || (shift >= lowest_step() && budget_.keeps_average(shift, anchor))) &&
           (!has_vbv() || budget_.keeps_vbv(shift, anchor));
  }

  /// Below some QP the noise is coded too and the size leaps, which no model foresees. So ABR lowers the
  /// shift only by steps.
  VPIPE_DEVICE QpQ8 lowest_step() const {
    if (forecast_.first == 0 && !looks_ahead()) return kFirstShift;
    if (job_.key() || forecast_.still) return least_shift();
    return stream_.shift - kFallPerMiniGop -
           static_cast<int>(Bits{kFallPerSecond} * forecast_.mini_gop.fill.budget / target_.bitrate);
  }

  /// Whether CBR too lowers the shift by steps, though bits overflow meanwhile. It does unless the VBV buffer
  /// is too small to even anything out.
  VPIPE_DEVICE bool fills_slowly() const {
    return target_.cbr && !job_.key() && target_.bufsize / 4 >= forecast_.typical.fill.inflow;
  }

  /// The highest shift that keeps the quality near the last mini-GOP's. A still picture keeps its quality at
  /// any shift, so after one, and for any key picture, the QP of the references counts too.
  VPIPE_DEVICE QpQ8 highest_step() const {
    if (forecast_.first == 0) return looks_ahead() ? kTopQp : target_.bitrate != 0 ? kFirstShift : 0;
    const QpQ8 refined_qp = stream_.refined_qp;
    QpQ8 step = stream_.shift + (job_.key() ? maximum(key_step(), kQpStep) : kQpStep);
    if (job_.key()) {
      // A new scene's QPs are planned differently for good reason, so the old scene's offset is used.
      const QpQ8 planned_qp = stream_.was_still ? qp_ : target_.qp + stream_.last_key_offset;
      step = minimum(step, refined_qp + key_step() - planned_qp);
    } else if (stream_.was_still && !forecast_.still) {
      step = minimum(step, refined_qp + kQpStep - qp_);
    } else if (stream_.was_key && !looks_ahead()) {
      step = stream_.shift + kQpStep / 4;  // The planned QPs already step up after a key picture.
    }
    return maximum(step, least_shift());
  }

  /// How far a key picture's QP may lie over its references'. The step grows with the debt, or else a short
  /// GOP would borrow all that it can before the quality had come down.
  VPIPE_DEVICE QpQ8 key_step() const {
    if (target_.bitrate == 0) return kKeyQpStep;
    const Bits debt = smaller(larger(stream_.debt, 0), tracker_.bits_in(kCutDebtMs));
    return kKeyQpStep + static_cast<int>(kQpStep * debt / tracker_.bits_in(kCutDebtMs));
  }

  /// Whether the mini-GOP may take its bits now, and leave later ones to make up for them.
  VPIPE_DEVICE bool can_borrow(QpQ8 shift) const {
    const Bits bits = anchor_bits(shift) + budget_.b_picture_bits(shift);
    return (!has_vbv() || bits <= vbv_borrow_limit()) && (target_.bitrate == 0 || average_can_borrow(bits));
  }

  /// The most that a mini-GOP which borrows may take from the VBV buffer.
  VPIPE_DEVICE Bits vbv_borrow_limit() const {
    const Bits available = budget_.allowance() + budget_.b_inflow();
    // After a still picture another is likely, which needs nothing left over.
    if (job_.key()) return share_of(available, stream_.was_still ? kAimedShare : kKeyBorrowShare);
    const Bits limit = share_of(available, forecast_.sudden ? kLaterKeyShare : kBorrowShare);
    if (forecast_.key_run > 1) return limit;
    return smaller(limit, budget_.bits_above(kBorrowShare) + budget_.inflow_until_key() / 2);
  }

  VPIPE_DEVICE bool average_can_borrow(Bits bits) const {
    const Bits debt = tracker_.debt_after(bits);
    if (forecast_.first == 0) return debt <= smaller(tracker_.bits_in(kFirstDebtMs), forecast_.gop_budget);
    if (job_.key() || forecast_.sudden)
      return debt <=
             smaller(tracker_.bits_in(kKeyDebtMs), tracker_.bits_in(kCutDebtMs) + forecast_.gop_budget);
    // The model knows little of a new scene, and ruining cheap pictures would repay nothing.
    return debt <= tracker_.bits_in(kDebtMs) || (stream_.was_key && !looks_ahead()) || stream_.was_cheap;
  }

  VPIPE_DEVICE bool nears_key() const {
    return has_vbv() && !job_.key() && forecast_.key_run == 1 && forecast_.frames_to_key < kEasingFrames;
  }

  /// Whether the quality comes down in time to that of a key picture which the VBV limits. That costs little,
  /// because nothing inherits from a GOP's last pictures.
  VPIPE_DEVICE bool eases_into_key(QpQ8 shift) const {
    const QpQ8 qp = target_.qp + stream_.key_offset + shift + kQpStep + kEasingStep * forecast_.frames_to_key;
    return qp >= kHighestEasingQp ||
           model_.key_bits(forecast_.next_key_complexity, qp) <= share_of(target_.bufsize, kAimedShare);
  }

  /// By how much a P picture may exceed what was planned for it.
  VPIPE_DEVICE Bits leeway(Bits estimate) const {
    if (!has_vbv() || job_.key()) return INT32_MAX;
    // Bits that the next key picture needs would have no time to flow in again.
    const Bits inflow = budget_.b_inflow() + budget_.inflow_until_key();
    if (forecast_.key_run == 1 && inflow < target_.bufsize) return larger(inflow / 4, target_.bufsize / 8);
    // A scene cut may bring a key picture at any time, so some of the buffer is always kept.
    return forecast_.sudden ? INT32_MAX : estimate / 2 + target_.bufsize / 4;
  }

  const RateJob& job_;
  const RateTarget& target_;
  const Forecast& forecast_;
  const StreamRate& stream_;
  SizeModel model_;
  RateTracker tracker_;
  Budget budget_;
  QpQ8 qp_;
};

}  // namespace vpipe::gpu
