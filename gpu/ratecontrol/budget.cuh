#pragma once

// Predicts what a mini-GOP and the pictures after it would take at some QP shift, and says whether the
// average bitrate (ABR) and the VBV allow that.

#include "gpu/ratecontrol/rate_tracker.cuh"
#include "gpu/warp/warp.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// The part of the prediction that is the same for every shift. The lanes of a warp share it.
struct Projection {
  /// The bits of a `PictureSpan`. `key` is at the last mini-GOP's shift, and the others are at a shift of 0.
  struct SpanBits {
    Bits key;
    Bits anchors;
    Bits b_pictures;
  };

  // These index `span_bits`, after the forecast's upcoming spans.
  static constexpr int kMiniGop = kMaxSpans;
  static constexpr int kTypical = kMiniGop + 1;
  static constexpr int kTailKey = kTypical + 1;

  StreamRate stream;
  SpanBits span_bits[kTailKey + 1];
  // The VBV buffer just before the anchor leaves it, if B pictures in flight take their estimates or their
  // whole allowances.
  VbvBuffer expected_vbv;
  VbvBuffer worst_vbv;
};

/// Each lane of a warp may ask about another shift. A parameter `anchor` is the bits that the mini-GOP's
/// anchor takes at that shift.
class Budget {
 public:
  VPIPE_DEVICE Budget(const RateJob& job, Projection& projection)
      : target_(job.target),
        forecast_(job.forecast),
        projection_(projection),
        stream_(projection.stream),
        model_(job, projection.stream),
        tracker_(job, projection.stream) {}

  /// Fills in the projection. Warp-wide, once the first lane has set its `stream`.
  VPIPE_DEVICE void project() const {
    if (lane() == 0) {
      projection_.expected_vbv = tracker_.vbv(false);
      projection_.worst_vbv = tracker_.vbv(true);
      projection_.expected_vbv.fill(forecast_.pictures[0].fill.inflow);
      projection_.worst_vbv.fill(forecast_.pictures[0].fill.inflow);
    }
    simt::sync_warp();
    if (lane() < forecast_.spans || (lane() >= Projection::kMiniGop && lane() <= Projection::kTailKey)) {
      const PictureSpan span = lane() == Projection::kMiniGop   ? forecast_.mini_gop
                               : lane() == Projection::kTypical ? forecast_.typical
                               : lane() == Projection::kTailKey
                                   ? PictureSpan{1, 0, forecast_.tail_key_complexity, 0, {}}
                                   : forecast_.upcoming[lane()];
      const bool key = span.anchors == 0;
      projection_.span_bits[lane()] = {key ? model_.key_bits(span.complexity, model_.later_key_qp()) : 0,
                                       key ? 0 : model_.unshifted_anchor_bits(span.complexity),
                                       model_.unshifted_b_bits(span.b_complexity)};
    }
    simt::sync_warp();
  }

  /// The most that the anchor may take without risking a VBV underflow.
  VPIPE_DEVICE Bits allowance() const {
    return larger(smaller(projection_.worst_vbv.fullness - forecast_.reserve, forecast_.largest_anchor), 0);
  }

  VPIPE_DEVICE Bits b_picture_bits(QpQ8 shift) const {
    return model_.raised(projection_.span_bits[Projection::kMiniGop].b_pictures, shift);
  }

  /// The bits that would overflow the VBV buffer before the next mini-GOP, unless this one takes them.
  VPIPE_DEVICE Bits spare_bits() const {
    return projection_.expected_vbv.fullness + b_inflow() + forecast_.typical.fill.inflow - target_.bufsize;
  }

  /// What the anchor can take and still leave `share` of the buffer to the next anchor.
  VPIPE_DEVICE Bits bits_above(ShareQ8 share) const {
    return spare_bits() + share_of(target_.bufsize, 256 - share);
  }

  /// The buffer fill after the anchor, until the mini-GOP's end.
  VPIPE_DEVICE Bits b_inflow() const {
    return forecast_.mini_gop.fill.inflow - forecast_.pictures[0].fill.inflow;
  }

  /// The buffer fill after the mini-GOP, until the last picture before the next key picture.
  VPIPE_DEVICE Bits inflow_until_key() const {
    return Bits{forecast_.frames_to_key} * forecast_.typical.fill.inflow;
  }

  /// No picture can take more than the buffer.
  VPIPE_DEVICE Bits bounded(Bits bits) const {
    return target_.bufsize != 0 ? smaller(bits, target_.bufsize) : bits;
  }

  /// What ABR should have saved at `phase` for a key picture of `bits`. The rest of those will be a debt.
  VPIPE_DEVICE Bits savings(Bits bits, ShareQ8 phase) const {
    if (target_.cbr) return 0;
    const Bits wanted =
        larger(smaller(bits, bounded(forecast_.gop_budget)) - tracker_.bits_in(kDeferralMs), 0);
    return share_of(in_advance(wanted), phase);
  }

  /// Whether `shift` is high enough for ABR. The shift that ABR asks for is the sum of three terms: the one
  /// that meets the budget of the pictures ahead, a bounded pull towards the one that would have met the past
  /// budget too, and a push that grows with the debt.
  VPIPE_DEVICE bool keeps_average(QpQ8 shift, Bits anchor) const {
    // First come the pictures that the look-ahead has seen, and then a tail of typical ones.
    Bits keys = 0;
    Bits others = projection_.span_bits[Projection::kMiniGop].b_pictures;
    Bits known_budget = forecast_.mini_gop.fill.budget;
    for (int i = 0; i < forecast_.spans; ++i) {
      keys += projection_.span_bits[i].key;
      others += projection_.span_bits[i].anchors + projection_.span_bits[i].b_pictures;
      known_budget += forecast_.upcoming[i].fill.budget;
    }
    if (target_.bufsize != 0) anchor = smaller(anchor, allowance());
    const Bits deferred = tracker_.deferrable_bits(anchor);
    const Bits known_bits = anchor - deferred + later_keys(keys, shift) + model_.raised(others, shift);

    const Tail& tail = forecast_.average_tail;
    const Bits key = later_keys(projection_.span_bits[Projection::kTailKey].key, shift);
    const Bits budget = known_budget + Bits{tail.pictures} * forecast_.typical.fill.budget;
    const Bits bits = known_bits + (tail.pictures - replaced(tail.keys)) * typical_bits(shift) +
                      tail.keys * in_advance(bounded(key)) + tracker_.repayment(deferred, budget);
    // Less is saved than a key picture takes at this shift, because it may be a step coarser.
    const Bits spared = model_.key_raised(key, kKeyQpStep) * forecast_.key_run;
    const Bits saved = forecast_.ends ? 0 : savings(spared, forecast_.last_phase);
    const Bits spent = larger(bits + saved - savings(spared, forecast_.phase_before), bits / 4);
    const QpQ8 for_future = model_.rise_between(spent, budget);
    const QpQ8 for_all_time = model_.rise_between(model_.raised(stream_.past_bits, shift) + bits + saved,
                                                  stream_.past_budget + budget);
    const QpQ8 for_history = clamp(for_all_time - for_future, -kMaxHistoryShift, kMaxHistoryShift);

    // Under CBR some debt is wanted: it is room in the VBV buffer, without which bits overflow and are lost.
    const Bits wanted = target_.cbr && !forecast_.ends
                            ? smaller(share_of(target_.bufsize, kCbrRoom), target_.bitrate / 8)
                            : 0;
    const Bits tolerance = larger(tracker_.bits_in(kToleranceMs), stream_.past_budget / 40);
    QpQ8 for_debt = debt_rise(stream_.debt + bits + saved - budget - wanted, tolerance);
    if (forecast_.ends) {
      // The last pictures cannot make up for much, and must not be ruined in trying.
      const Bits due = forecast_.first < kShortStream ? tracker_.repayment(deferred, known_budget)
                                                      : stream_.deferred + deferred;
      const Bits left = stream_.debt + known_bits + due - known_budget;
      for_debt +=
          clamp(debt_rise(left, tolerance / kEndToleranceDivisor) - for_debt, -kMaxEndFall, kMaxEndRise);
    }
    return for_future + clamp(for_history + for_debt, -kMaxAbrFall, kMaxAbrRise) <= 0;
  }

  /// Whether the VBV buffer stays clear of empty over the forecast, and is well filled again at its end. A
  /// picture that no buffer could hold will get a higher QP of its own, and so counts as what fits.
  VPIPE_DEVICE bool keeps_vbv(QpQ8 shift, Bits anchor) const {
    VbvTrace trace{projection_.expected_vbv, target_.bufsize};
    trace.vbv.fullness -= smaller(anchor, share_of(allowance(), kAimedShare));
    trace.vbv.fill(b_inflow() - b_picture_bits(shift));
    if (forecast_.mini_gop.pictures > 1) trace.lowest = trace.vbv.fullness;
    for (int i = 0; i < forecast_.vbv_spans; ++i) {
      const PictureSpan& span = forecast_.upcoming[i];
      span.anchors == 0 ? trace.pass_key(span.fill.inflow, later_key(i, shift))
                        : pass(trace, span, projection_.span_bits[i], 1, shift);
    }
    const Tail& tail = forecast_.vbv_tail;
    if (tail.before_key > 0)
      pass(trace, forecast_.typical, projection_.span_bits[Projection::kTypical], tail.before_key, shift);
    if (tail.keys > 0) pass_tail_keys(trace, shift);
    trace.vbv.fill(forecast_.typical.fill.inflow + trace.unrecovered);
    // A large buffer that is already nearly empty need only get no emptier.
    const Bits inflow = forecast_.pictures[0].fill.inflow;
    const Bits least = share_of(target_.bufsize, kLowestFullness);
    const Bits before = least > inflow ? projection_.expected_vbv.fullness - inflow : least;
    return trace.lowest >= smaller(least, before) &&
           trace.vbv.fullness >= share_of(target_.bufsize, kLastFullness);
  }

 private:
  /// Follows the VBV buffer through a forecast, and remembers its lowest fullness.
  struct VbvTrace {
    VbvBuffer vbv;
    Bits lowest;
    Bits unrecovered = 0;  ///< The bits of the last key picture that there has been no time to win back.

    constexpr void add(Bits bits) {
      vbv.fill(bits);
      lowest = smaller(lowest, vbv.fullness);
    }
    constexpr void pass_key(Bits inflow, Bits bits) {
      vbv.fill(inflow);
      add(-bits);
      unrecovered = bits;
    }
  };

  /// How much of a later key picture's `bits` may be saved before it. The stream may end first, so that is
  /// little, unless the picture is still and can spare them.
  VPIPE_DEVICE Bits in_advance(Bits bits) const {
    if (forecast_.still && !forecast_.ends) return bits;
    const Bits typical = forecast_.typical.fill.budget;
    return smaller(bits, larger(larger(tracker_.bits_in(kSavingsMs), 4 * typical), stream_.past_budget / 40));
  }

  VPIPE_DEVICE Bits largest_picture() const {
    return share_of(target_.bufsize - forecast_.reserve, kAimedShare);
  }

  VPIPE_DEVICE Bits later_key(int index, QpQ8 shift) const {
    return smaller(later_keys(projection_.span_bits[index].key, shift),
                   smaller(share_of(target_.bufsize, kLaterKeyShare), largest_picture()));
  }

  /// Takes `trace` through `times` such spans in a row. The first anchor leaves before the rest flows in.
  VPIPE_DEVICE void pass(VbvTrace& trace, const PictureSpan& span, const Projection::SpanBits& predicted,
                         int times, QpQ8 shift) const {
    const Bits each = smaller(model_.raised(predicted.anchors, shift) / span.anchors, largest_picture());
    const Bits first_inflow = span.fill.inflow / span.pictures;
    const Bits gain = span.fill.inflow - each * span.anchors - model_.raised(predicted.b_pictures, shift);
    trace.vbv.fill(first_inflow);
    trace.add(-each);
    trace.add(times * gain - (first_inflow - each));
    trace.unrecovered = larger(trace.unrecovered - Bits{times} * span.fill.inflow, 0);
  }

  /// Takes `trace` through the VBV's tail, from its first key picture on.
  VPIPE_DEVICE void pass_tail_keys(VbvTrace& trace, QpQ8 shift) const {
    const Tail& tail = forecast_.vbv_tail;
    const Bits inflow = forecast_.typical.fill.inflow;
    const Bits key = later_key(Projection::kTailKey, shift);
    const Bits typical = smaller(typical_bits(shift), largest_picture());
    const auto gain = [&](int pictures, int keys) {
      return pictures * inflow - (pictures - replaced(keys)) * typical - keys * key;
    };
    const int run = tail.first_keys;
    const int rest = tail.pictures - tail.before_key - run;
    trace.pass_key(inflow, key);
    trace.add(gain(run - 1, run - 1));
    trace.add(gain(rest, tail.keys - run));
    trace.unrecovered = larger(run * key - (run - 1 + rest * run / tail.keys) * inflow, 0);
  }

  /// How many typical pictures `keys` replace. A band of intra refresh replaces none, as it comes on top.
  VPIPE_DEVICE int replaced(int keys) const { return forecast_.key_run == 1 ? keys : 0; }

  VPIPE_DEVICE Bits later_keys(Bits predicted, QpQ8 shift) const {
    return model_.key_raised(predicted, shift - stream_.shift);
  }

  VPIPE_DEVICE Bits typical_bits(QpQ8 shift) const {
    const Projection::SpanBits& typical = projection_.span_bits[Projection::kTypical];
    return model_.raised(typical.anchors + typical.b_pictures, shift);
  }

  /// How far a debt raises the QP. The curve is a line plus a cube, so that small debts hardly show.
  static VPIPE_DEVICE QpQ8 debt_rise(Bits debt, Bits tolerance) {
    const auto share = static_cast<ShareQ8>(larger(smaller(256 * debt / tolerance, 1024), -1024));
    return share * (kDebtSlope + (share * share >> 8) * kDebtCube / 256) >> 8;
  }

  const RateTarget& target_;
  const Forecast& forecast_;
  Projection& projection_;
  const StreamRate& stream_;
  SizeModel model_;
  RateTracker tracker_;
};

}  // namespace vpipe::gpu
