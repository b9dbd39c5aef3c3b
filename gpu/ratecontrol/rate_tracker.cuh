#pragma once

// What has been spent: of the decoder's buffer, and of the average's budget.

#include "gpu/ratecontrol/size_model.cuh"

namespace vpipe::gpu {

/// Block-wide. One thread that worked on device memory would wait for each part in turn, so it gets copies.
template <int kThreads, class Record>
VPIPE_DEVICE void copy_together(const Record& from, Record& to) {
  static_assert(sizeof(Record) % sizeof(Word) == 0);
  for (unsigned i = simt::thread(); i < sizeof(Record) / sizeof(Word); i += kThreads)
    reinterpret_cast<Word*>(&to)[i] = reinterpret_cast<const Word*>(&from)[i];
}

/// The decoder's buffer.
struct VbvBuffer {
  Bits size;
  Bits fullness;

  constexpr void fill(Bits inflow) { fullness = smaller(fullness + inflow, size); }
};

/// For one thread.
class RateTracker {
 public:
  VPIPE_DEVICE RateTracker(const RateJob& job, StreamRate& stream)
      : job_(job), target_(job.target), stream_(stream), model_(job, stream) {}

  /// Takes in the true sizes that are now known.
  VPIPE_DEVICE void settle() const {
    if (job_.forecast.first == 0) {
      stream_ = {};
      stream_.fullness = Bits{target_.bufsize} * 9 / 10 - job_.forecast.own.fill.inflow;
    }
    VbvBuffer vbv{job_.forecast.former_bufsize, stream_.fullness};
    for (; stream_.settled < job_.forecast.settled; ++stream_.settled) {
      const PictureRate& picture = (*job_.state)[stream_.settled];
      vbv.fill(picture.fill.inflow);
      vbv.fullness = larger(vbv.fullness - picture.bits, 0);
      if (!picture.is_b) continue;
      model_.learn_b(picture);
      charge(picture.bits - picture.estimate, picture.last.shift);
    }
    stream_.fullness = vbv.fullness;
    // The same QP is another shift, if the plans have moved.
    if (job_.forecast.former_qp != target_.qp)
      stream_.shift = maximum(stream_.shift + job_.forecast.former_qp - target_.qp, 0);
    if (job_.forecast.former_bitrate != target_.bitrate) carry_over(job_.forecast.former_bitrate);
  }

  /// The buffer before the group's inflow: if each unsettled B picture takes all that it may, or if it takes
  /// its estimate.
  VPIPE_DEVICE VbvBuffer vbv(bool at_worst) const {
    VbvBuffer vbv{target_.bufsize, stream_.fullness};
    for (std::int64_t i = stream_.settled; i < job_.forecast.first; ++i) {
      const PictureRate& picture = (*job_.state)[i];
      vbv.fill(picture.fill.inflow);
      vbv.fullness = larger(vbv.fullness - (!picture.is_b ? picture.bits
                                            : at_worst    ? picture.allowance
                                                          : picture.estimate),
                            0);
    }
    return vbv;
  }

  /// The part of the group's anchor that is paid for later.
  VPIPE_DEVICE Bits deferrable_bits(Bits bits) const {
    if (!job_.key()) return 0;
    const Bits limit = job_.forecast.first == 0 ? target_.bitrate : bits_in(kDeferralMs);
    return larger(
        smaller(bits - job_.forecast.own.fill.budget,
                smaller(limit, share_of(job_.forecast.gop_budget, kGopDeferralShare)) - stream_.deferred),
        0);
  }

  /// What is due while `budget` comes in, if the group takes a new `deferred`.
  VPIPE_DEVICE Bits repayment(Bits deferred, Bits budget) const {
    const Bits term = job_.forecast.gop_budget;
    const Bits rest = stream_.deferred + deferred;
    return rest == 0 ? 0 : smaller(rest, first_deferred(deferred) * smaller(budget, term) / term);
  }

  /// Once the anchor has taken `bits`, but for any loan.
  VPIPE_DEVICE Bits debt_after(Bits bits) const {
    return stream_.debt + bits - job_.forecast.own.fill.budget;
  }

  /// What the average brings in that time.
  VPIPE_DEVICE Bits bits_in(int milliseconds) const { return Bits{target_.bitrate} * milliseconds / 1000; }

  /// Once the anchor is accepted. `b_bits` is the estimate for its B pictures.
  VPIPE_DEVICE void commit_mini_gop(const PictureRate& anchor, Bits b_bits) const {
    constexpr int kHistorySeconds = 60;
    if (target_.bitrate == 0) return;
    const Bits budget = job_.forecast.own.fill.budget;
    const Bits repaid = repayment(0, budget);
    const Bits deferred = deferrable_bits(anchor.bits);
    stream_.first_deferred = first_deferred(deferred);
    stream_.deferred += deferred - repaid;
    charge(anchor.bits - deferred, anchor.last.shift);
    charge(b_bits + repaid, stream_.shift);
    stream_.debt = larger(stream_.debt - budget - Bits{target_.delimiter_bits} * job_.forecast.own.pictures,
                          -Bits{kCreditSeconds} * target_.bitrate);
    stream_.past_budget += budget;
    if (stream_.past_budget <= Bits{kHistorySeconds} * target_.bitrate) return;
    stream_.past_bits -= stream_.past_bits / 64;
    stream_.past_budget -= stream_.past_budget / 64;
  }

 private:
  VPIPE_DEVICE Bits first_deferred(Bits deferred) const {
    return deferred > 0 ? stream_.deferred + deferred : stream_.first_deferred;
  }

  /// The further the average moves, the less of the past is kept. A caller that nudges it at every frame
  /// still has its debts made up for, and a leap starts almost afresh.
  VPIPE_DEVICE void carry_over(Bits former) const {
    const Bits kept = (smaller(former, target_.bitrate) << 16) / larger(former, target_.bitrate);
    stream_.debt = larger(smaller(stream_.debt, former), -former);
    stream_.past_budget = stream_.past_budget * ((Bits{target_.bitrate} << 16) / former) >> 16;
    for (Bits* value :
         {&stream_.debt, &stream_.deferred, &stream_.first_deferred, &stream_.past_bits, &stream_.past_budget,
          &stream_.anchors.bits, &stream_.anchors.load, &stream_.b_pictures.bits, &stream_.b_pictures.load})
      *value = *value * (kept * kept >> 16) >> 16;
  }

  VPIPE_DEVICE void charge(Bits bits, int shift) const {
    stream_.debt += bits;
    stream_.past_bits = larger(stream_.past_bits + model_.raised(bits, -shift), 0);
  }

  const RateJob& job_;
  const RateTarget& target_;
  StreamRate& stream_;
  SizeModel model_;
};

}  // namespace vpipe::gpu
