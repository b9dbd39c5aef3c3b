#pragma once

// What a group and the pictures after it would take at some shift, and whether the average and the cap allow
// that.

#include "gpu/ratecontrol/rate_tracker.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

/// What the lanes of a warp share.
struct Outlook {
  /// A `Stretch`'s bits: a key picture's at the last group's shift, and the others' at a shift of 0.
  struct Weight {
    Bits key;
    Bits anchors;
    Bits b_pictures;
  };

  // The places in `weights` after those of the stretches ahead.
  static constexpr int kOwn = kMaxStretches;
  static constexpr int kUsual = kOwn + 1;
  static constexpr int kTailKey = kUsual + 1;

  StreamRate stream;
  Weight weights[kTailKey + 1];
  // With the anchor's inflow.
  VbvBuffer likely;
  VbvBuffer sure;
};

/// Each lane of a warp may ask about another shift. `anchor` is what the group's anchor takes at it.
class Budget {
 public:
  VPIPE_DEVICE Budget(const RateJob& job, Outlook& outlook)
      : target_(job.target),
        forecast_(job.forecast),
        outlook_(outlook),
        stream_(outlook.stream),
        model_(job, outlook.stream),
        tracker_(job, outlook.stream) {}

  /// Warp-wide, once the first lane has set the outlook's accounts.
  VPIPE_DEVICE void weigh() const {
    if (lane() == 0) {
      outlook_.likely = tracker_.vbv(false);
      outlook_.sure = tracker_.vbv(true);
      outlook_.likely.fill(forecast_.pictures[0].fill.inflow);
      outlook_.sure.fill(forecast_.pictures[0].fill.inflow);
    }
    simt::sync_warp();
    if (lane() < forecast_.stretches || (lane() >= Outlook::kOwn && lane() <= Outlook::kTailKey)) {
      const Stretch stretch = lane() == Outlook::kOwn     ? forecast_.own
                              : lane() == Outlook::kUsual ? forecast_.usual
                              : lane() == Outlook::kTailKey
                                  ? Stretch{1, 0, forecast_.tail_key_complexity, 0, {}}
                                  : forecast_.ahead[lane()];
      const bool key = stretch.anchors == 0;
      outlook_.weights[lane()] = {key ? model_.key_bits(stretch.complexity, model_.later_key_qp()) : 0,
                                  key ? 0 : model_.anchors_bits(stretch.complexity),
                                  model_.b_bits(stretch.b_complexity)};
    }
    simt::sync_warp();
  }

  /// The most that the anchor may take under the cap.
  VPIPE_DEVICE Bits allowance() const {
    return larger(smaller(outlook_.sure.fullness - forecast_.reserve, forecast_.largest_anchor), 0);
  }

  VPIPE_DEVICE Bits own_b_bits(int shift) const {
    return model_.raised(outlook_.weights[Outlook::kOwn].b_pictures, shift);
  }

  /// What would flow over before the next group, unless this one takes it.
  VPIPE_DEVICE Bits spare_bits() const {
    return outlook_.likely.fullness + b_inflow() + forecast_.usual.fill.inflow - target_.bufsize;
  }

  /// What the anchor can take and leave `share` of the buffer to the next.
  VPIPE_DEVICE Bits bits_above(int share) const {
    return spare_bits() + share_of(target_.bufsize, 256 - share);
  }

  /// What flows in after the anchor, until the group's end.
  VPIPE_DEVICE Bits b_inflow() const { return forecast_.own.fill.inflow - forecast_.pictures[0].fill.inflow; }

  /// What flows in after the group, until the last picture before the next key picture.
  VPIPE_DEVICE Bits inflow_until_key() const {
    return Bits{forecast_.frames_to_key} * forecast_.usual.fill.inflow;
  }

  /// No picture can take more than the buffer.
  VPIPE_DEVICE Bits bounded(Bits bits) const {
    return target_.bufsize != 0 ? smaller(bits, target_.bufsize) : bits;
  }

  /// What the average has put by at `phase` for a key picture of `bits`. The rest of them will be a debt.
  VPIPE_DEVICE Bits savings(Bits bits, int phase) const {
    if (target_.constant) return 0;
    const Bits wanted =
        larger(smaller(bits, bounded(forecast_.gop_budget)) - tracker_.bits_in(kDeferralMs), 0);
    return share_of(in_advance(wanted), phase);
  }

  /// The shift that meets the budget ahead, drawn towards the one that would have met it so far too, and
  /// pushed by the debt.
  VPIPE_DEVICE bool keeps_average(int shift, Bits anchor) const {
    Bits keys = 0;
    Bits others = outlook_.weights[Outlook::kOwn].b_pictures;
    Bits known_budget = forecast_.own.fill.budget;
    for (int i = 0; i < forecast_.stretches; ++i) {
      keys += outlook_.weights[i].key;
      others += outlook_.weights[i].anchors + outlook_.weights[i].b_pictures;
      known_budget += forecast_.ahead[i].fill.budget;
    }
    if (target_.bufsize != 0) anchor = smaller(anchor, allowance());
    const Bits deferred = tracker_.deferrable_bits(anchor);
    const Bits known_bits = anchor - deferred + later_keys(keys, shift) + model_.raised(others, shift);

    const Tail& tail = forecast_.average_tail;
    const Bits key = later_keys(outlook_.weights[Outlook::kTailKey].key, shift);
    const Bits budget = known_budget + Bits{tail.pictures} * forecast_.usual.fill.budget;
    const Bits bits = known_bits + (tail.pictures - replaced(tail.keys)) * usual_bits(shift) +
                      tail.keys * in_advance(bounded(key)) + tracker_.repayment(deferred, budget);
    // A key picture may be a step coarser than the pictures round it.
    const Bits spared = model_.key_raised(key, kKeyStep) * forecast_.key_run;
    const Bits saved = forecast_.ends ? 0 : savings(spared, forecast_.last_phase);
    const Bits spent = larger(bits + saved - savings(spared, forecast_.phase_before), bits / 4);
    const int ahead = model_.rise_between(spent, budget);
    const int overall = model_.rise_between(model_.raised(stream_.past_bits, shift) + bits + saved,
                                            stream_.past_budget + budget);
    const int sway = clamp(overall - ahead, -kHistorySway, kHistorySway);

    // At a constant rate, a debt is room in the buffer, without which bits are lost.
    const Bits wanted = target_.constant && !forecast_.ends
                            ? smaller(share_of(target_.bufsize, kConstantRoom), target_.bitrate / 8)
                            : 0;
    const Bits tolerance = larger(tracker_.bits_in(kToleranceMs), stream_.past_budget / 40);
    int pushed = push(stream_.debt + bits + saved - budget - wanted, tolerance);
    if (forecast_.ends) {
      // The last pictures cannot make up for much, and must not be ruined in trying.
      const Bits due = forecast_.first < kShortStream ? tracker_.repayment(deferred, known_budget)
                                                      : stream_.deferred + deferred;
      const Bits left = stream_.debt + known_bits + due - known_budget;
      pushed += clamp(push(left, tolerance / kEndHaste) - pushed, -kEndPull, kEndPush);
    }
    return ahead + clamp(sway + pushed, -kHardestPull, kHardestPush) <= 0;
  }

  /// Whether the buffer stays clear of empty, and is well filled again in the end. A picture that no buffer
  /// could hold will get a higher QP of its own, and so counts as what fits.
  VPIPE_DEVICE bool keeps_vbv(int shift, Bits anchor) const {
    Course course{outlook_.likely, target_.bufsize};
    course.vbv.fullness -= smaller(anchor, share_of(allowance(), kAimedShare));
    course.vbv.fill(b_inflow() - own_b_bits(shift));
    if (forecast_.own.pictures > 1) course.lowest = course.vbv.fullness;
    for (int i = 0; i < forecast_.watched; ++i) {
      const Stretch& stretch = forecast_.ahead[i];
      stretch.anchors == 0 ? course.pass_key(stretch.fill.inflow, later_key(i, shift))
                           : pass(course, stretch, outlook_.weights[i], 1, shift);
    }
    const Tail& tail = forecast_.vbv_tail;
    if (tail.before_key > 0)
      pass(course, forecast_.usual, outlook_.weights[Outlook::kUsual], tail.before_key, shift);
    if (tail.keys > 0) pass_tail_keys(course, shift);
    course.vbv.fill(forecast_.usual.fill.inflow + course.excused);
    // A large buffer that is already nearly empty need only get no emptier.
    const Bits inflow = forecast_.pictures[0].fill.inflow;
    const Bits least = share_of(target_.bufsize, kLowestFullness);
    const Bits before = least > inflow ? outlook_.likely.fullness - inflow : least;
    return course.lowest >= smaller(least, before) &&
           course.vbv.fullness >= share_of(target_.bufsize, kLastFullness);
  }

 private:
  /// The buffer, as a forecast goes on.
  struct Course {
    VbvBuffer vbv;
    Bits lowest;
    Bits excused = 0;  ///< What the last key picture took, and there has not been time to win back.

    constexpr void add(Bits bits) {
      vbv.fill(bits);
      lowest = smaller(lowest, vbv.fullness);
    }
    constexpr void pass_key(Bits inflow, Bits bits) {
      vbv.fill(inflow);
      add(-bits);
      excused = bits;
    }
  };

  /// What of a later key picture's bits may be saved before it. The stream may end first, so that is little,
  /// unless the picture is still and can spare them.
  VPIPE_DEVICE Bits in_advance(Bits bits) const {
    if (forecast_.still && !forecast_.ends) return bits;
    const Bits usual = forecast_.usual.fill.budget;
    return smaller(bits, larger(larger(tracker_.bits_in(kSavingsMs), 4 * usual), stream_.past_budget / 40));
  }

  VPIPE_DEVICE Bits largest() const { return share_of(target_.bufsize - forecast_.reserve, kAimedShare); }

  VPIPE_DEVICE Bits later_key(int index, int shift) const {
    return smaller(later_keys(outlook_.weights[index].key, shift),
                   smaller(share_of(target_.bufsize, kLaterKeyShare), largest()));
  }

  VPIPE_DEVICE void pass(Course& course, const Stretch& stretch, const Outlook::Weight& weight, int times,
                         int shift) const {
    const Bits each = smaller(model_.raised(weight.anchors, shift) / stretch.anchors, largest());
    const Bits first_inflow = stretch.fill.inflow / stretch.pictures;
    const Bits gain = stretch.fill.inflow - each * stretch.anchors - model_.raised(weight.b_pictures, shift);
    course.vbv.fill(first_inflow);
    course.add(-each);
    course.add(times * gain - (first_inflow - each));
    course.excused = larger(course.excused - Bits{times} * stretch.fill.inflow, 0);
  }

  /// The cap's tail, from its first key picture on.
  VPIPE_DEVICE void pass_tail_keys(Course& course, int shift) const {
    const Tail& tail = forecast_.vbv_tail;
    const Bits inflow = forecast_.usual.fill.inflow;
    const Bits key = later_key(Outlook::kTailKey, shift);
    const Bits usual = smaller(usual_bits(shift), largest());
    const auto gain = [&](int pictures, int keys) {
      return pictures * inflow - (pictures - replaced(keys)) * usual - keys * key;
    };
    const int run = tail.first_keys;
    const int rest = tail.pictures - tail.before_key - run;
    course.pass_key(inflow, key);
    course.add(gain(run - 1, run - 1));
    course.add(gain(rest, tail.keys - run));
    course.excused = larger(run * key - (run - 1 + rest * run / tail.keys) * inflow, 0);
  }

  /// A band of intra refresh comes on top of a usual picture, and a key picture in its place.
  VPIPE_DEVICE int replaced(int keys) const { return forecast_.key_run == 1 ? keys : 0; }

  VPIPE_DEVICE Bits later_keys(Bits weight, int shift) const {
    return model_.key_raised(weight, shift - stream_.shift);
  }

  VPIPE_DEVICE Bits usual_bits(int shift) const {
    const Outlook::Weight& usual = outlook_.weights[Outlook::kUsual];
    return model_.raised(usual.anchors + usual.b_pictures, shift);
  }

  /// How far a debt raises the QP.
  static VPIPE_DEVICE int push(Bits debt, Bits tolerance) {
    const auto share = static_cast<int>(larger(smaller(256 * debt / tolerance, 1024), -1024));
    return share * (kDebtSlope + (share * share >> 8) * kDebtCube / 256) >> 8;
  }

  const RateTarget& target_;
  const Forecast& forecast_;
  Outlook& outlook_;
  const StreamRate& stream_;
  SizeModel model_;
  RateTracker tracker_;
};

}  // namespace vpipe::gpu
