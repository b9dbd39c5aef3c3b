#pragma once

// What a group and the pictures after it would take at some shift, and whether the average and the cap allow
// that.

#include "gpu/common/warp.cuh"
#include "gpu/rate/accounts.cuh"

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

  Accounts accounts;
  Weight weights[kTailKey + 1];
  // With the anchor's inflow.
  Bucket likely;
  Bucket sure;
};

/// Each lane of a warp may ask about another shift. `anchor` is what the group's anchor takes at it.
class Budget {
 public:
  VPIPE_DEVICE Budget(const RateJob& job, Outlook& outlook)
      : target_(job.target),
        forecast_(job.forecast),
        outlook_(outlook),
        accounts_(outlook.accounts),
        model_(job, outlook.accounts),
        books_(job, outlook.accounts) {}

  /// Warp-wide, once the first lane has set the outlook's accounts.
  VPIPE_DEVICE void weigh() const {
    if (lane() == 0) {
      outlook_.likely = books_.bucket(false);
      outlook_.sure = books_.bucket(true);
      outlook_.likely.fill(forecast_.pictures[0].income.inflow);
      outlook_.sure.fill(forecast_.pictures[0].income.inflow);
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
    return outlook_.likely.fullness + b_inflow() + forecast_.usual.income.inflow - target_.bufsize;
  }

  /// What the anchor can take and leave `share` of the buffer to the next.
  VPIPE_DEVICE Bits bits_above(int share) const {
    return spare_bits() + share_of(target_.bufsize, 256 - share);
  }

  /// What flows in after the anchor, until the group's end.
  VPIPE_DEVICE Bits b_inflow() const {
    return forecast_.own.income.inflow - forecast_.pictures[0].income.inflow;
  }

  /// What flows in after the group, until the last picture before the next key picture.
  VPIPE_DEVICE Bits inflow_until_key() const {
    return Bits{forecast_.frames_to_key} * forecast_.usual.income.inflow;
  }

  /// No picture can take more than the buffer.
  VPIPE_DEVICE Bits bounded(Bits bits) const {
    return target_.bufsize != 0 ? smaller(bits, target_.bufsize) : bits;
  }

  /// What the average has put by at `phase` for a key picture of `bits`. The rest of them will be a debt.
  VPIPE_DEVICE Bits savings(Bits bits, int phase) const {
    if (target_.constant) return 0;
    const Bits wanted = larger(smaller(bits, bounded(forecast_.gop_budget)) - books_.bits_in(kLoanMs), 0);
    return share_of(in_advance(wanted), phase);
  }

  /// The shift that meets the budget ahead, drawn towards the one that would have met it so far too, and
  /// pushed by the debt.
  VPIPE_DEVICE bool keeps_average(int shift, Bits anchor) const {
    Bits keys = 0;
    Bits others = outlook_.weights[Outlook::kOwn].b_pictures;
    Bits known_budget = forecast_.own.income.budget;
    for (int i = 0; i < forecast_.stretches; ++i) {
      keys += outlook_.weights[i].key;
      others += outlook_.weights[i].anchors + outlook_.weights[i].b_pictures;
      known_budget += forecast_.ahead[i].income.budget;
    }
    if (target_.bufsize != 0) anchor = smaller(anchor, allowance());
    const Bits loan = books_.loan_for(anchor);
    const Bits known_bits = anchor - loan + later_keys(keys, shift) + model_.raised(others, shift);

    const Tail& tail = forecast_.average_tail;
    const Bits key = later_keys(outlook_.weights[Outlook::kTailKey].key, shift);
    const Bits budget = known_budget + Bits{tail.pictures} * forecast_.usual.income.budget;
    const Bits bits = known_bits + (tail.pictures - replaced(tail.keys)) * usual_bits(shift) +
                      tail.keys * in_advance(bounded(key)) + books_.repayment(loan, budget);
    // A key picture may be a step coarser than the pictures round it.
    const Bits spared = model_.key_raised(key, kKeyStep) * forecast_.key_run;
    const Bits saved = forecast_.ends ? 0 : savings(spared, forecast_.last_phase);
    const Bits spent = larger(bits + saved - savings(spared, forecast_.phase_before), bits / 4);
    const int ahead = model_.rise_between(spent, budget);
    const int overall = model_.rise_between(model_.raised(accounts_.past_bits, shift) + bits + saved,
                                            accounts_.past_budget + budget);
    const int sway = clamp(overall - ahead, -kHistorySway, kHistorySway);

    // At a constant rate, a debt is room in the buffer, without which bits are lost.
    const Bits wanted = target_.constant && !forecast_.ends
                            ? smaller(share_of(target_.bufsize, kConstantRoom), target_.bitrate / 8)
                            : 0;
    const Bits tolerance = larger(books_.bits_in(kToleranceMs), accounts_.past_budget / 40);
    int pushed = push(accounts_.debt + bits + saved - budget - wanted, tolerance);
    if (forecast_.ends) {
      // The last pictures cannot make up for much, and must not be ruined in trying.
      const Bits due =
          forecast_.first < kShortStream ? books_.repayment(loan, known_budget) : accounts_.loan + loan;
      const Bits left = accounts_.debt + known_bits + due - known_budget;
      pushed += clamp(push(left, tolerance / kEndHaste) - pushed, -kEndPull, kEndPush);
    }
    return ahead + clamp(sway + pushed, -kHardestPull, kHardestPush) <= 0;
  }

  /// Whether the buffer stays clear of empty, and is well filled again in the end. A picture that no buffer
  /// could hold will get a higher QP of its own, and so counts as what fits.
  VPIPE_DEVICE bool keeps_cap(int shift, Bits anchor) const {
    Course course{outlook_.likely, target_.bufsize};
    course.bucket.fullness -= smaller(anchor, share_of(allowance(), kAimedShare));
    course.bucket.fill(b_inflow() - own_b_bits(shift));
    if (forecast_.own.pictures > 1) course.lowest = course.bucket.fullness;
    for (int i = 0; i < forecast_.watched; ++i) {
      const Stretch& stretch = forecast_.ahead[i];
      stretch.anchors == 0 ? course.pass_key(stretch.income.inflow, later_key(i, shift))
                           : pass(course, stretch, outlook_.weights[i], 1, shift);
    }
    const Tail& tail = forecast_.cap_tail;
    if (tail.before_key > 0)
      pass(course, forecast_.usual, outlook_.weights[Outlook::kUsual], tail.before_key, shift);
    if (tail.keys > 0) pass_tail_keys(course, shift);
    course.bucket.fill(forecast_.usual.income.inflow + course.excused);
    // A large buffer that is already nearly empty need only get no emptier.
    const Bits inflow = forecast_.pictures[0].income.inflow;
    const Bits least = share_of(target_.bufsize, kLowestFullness);
    const Bits before = least > inflow ? outlook_.likely.fullness - inflow : least;
    return course.lowest >= smaller(least, before) &&
           course.bucket.fullness >= share_of(target_.bufsize, kLastFullness);
  }

 private:
  /// The buffer, as a forecast goes on.
  struct Course {
    Bucket bucket;
    Bits lowest;
    Bits excused = 0;  ///< What the last key picture took, and there has not been time to win back.

    constexpr void add(Bits bits) {
      bucket.fill(bits);
      lowest = smaller(lowest, bucket.fullness);
    }
    constexpr void pass_key(Bits inflow, Bits bits) {
      bucket.fill(inflow);
      add(-bits);
      excused = bits;
    }
  };

  /// What of a later key picture's bits may be saved before it. The stream may end first, so that is little,
  /// unless the picture is still and can spare them.
  VPIPE_DEVICE Bits in_advance(Bits bits) const {
    if (forecast_.still && !forecast_.ends) return bits;
    const Bits usual = forecast_.usual.income.budget;
    return smaller(bits, larger(larger(books_.bits_in(kSavingsMs), 4 * usual), accounts_.past_budget / 40));
  }

  VPIPE_DEVICE Bits largest() const { return share_of(target_.bufsize - forecast_.reserve, kAimedShare); }

  VPIPE_DEVICE Bits later_key(int index, int shift) const {
    return smaller(later_keys(outlook_.weights[index].key, shift),
                   smaller(share_of(target_.bufsize, kLaterKeyShare), largest()));
  }

  VPIPE_DEVICE void pass(Course& course, const Stretch& stretch, const Outlook::Weight& weight, int times,
                         int shift) const {
    const Bits each = smaller(model_.raised(weight.anchors, shift) / stretch.anchors, largest());
    const Bits first_inflow = stretch.income.inflow / stretch.pictures;
    const Bits gain =
        stretch.income.inflow - each * stretch.anchors - model_.raised(weight.b_pictures, shift);
    course.bucket.fill(first_inflow);
    course.add(-each);
    course.add(times * gain - (first_inflow - each));
    course.excused = larger(course.excused - Bits{times} * stretch.income.inflow, 0);
  }

  /// The cap's tail, from its first key picture on.
  VPIPE_DEVICE void pass_tail_keys(Course& course, int shift) const {
    const Tail& tail = forecast_.cap_tail;
    const Bits inflow = forecast_.usual.income.inflow;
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
    return model_.key_raised(weight, shift - accounts_.shift);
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
  const Accounts& accounts_;
  SizeModel model_;
  Bookkeeper books_;
};

}  // namespace vpipe::gpu
