#pragma once

// Tracks what a stream has spent of its VBV buffer and of its ABR budget.

#include "gpu/ratecontrol/size_model.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// Block-wide. A lone thread that worked on device memory would wait for each member in turn, so the block
/// copies the record to shared memory for it.
template <int kThreads, class Record>
VPIPE_DEVICE void copy_together(const Record& from, Record& to) {
  static_assert(sizeof(Record) % sizeof(Word) == 0);
  for (unsigned i = simt::thread(); i < sizeof(Record) / sizeof(Word); i += kThreads)
    reinterpret_cast<Word*>(&to)[i] = reinterpret_cast<const Word*>(&from)[i];
}

/// The video buffering verifier (VBV), which models the decoder's input buffer.
struct VbvBuffer {
  Bits size;
  Bits fullness;

  constexpr void fill(Bits inflow) { fullness = smaller(fullness + inflow, size); }
};

/// Only one thread may make the calls that change the stream's state.
class RateTracker {
 public:
  VPIPE_DEVICE RateTracker(const RateJob& job, StreamRate& stream)
      : job_(job), target_(job.target), stream_(stream), model_(job, stream) {}

  /// Replaces estimates with the true sizes that are now known, and follows a change of the rates.
  VPIPE_DEVICE void settle() const {
    if (job_.forecast.first == 0) {
      stream_ = {};
      stream_.fullness = Bits{target_.bufsize} * 9 / 10 - job_.forecast.mini_gop.fill.inflow;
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
    // If the planned QP has moved, the same QP takes another shift.
    if (job_.forecast.former_qp != target_.qp)
      stream_.shift = maximum(stream_.shift + job_.forecast.former_qp - target_.qp, 0);
    if (job_.forecast.former_bitrate != target_.bitrate) carry_over(job_.forecast.former_bitrate);
  }

  /// The VBV buffer before the mini-GOP's fill. A B picture whose size is not known yet counts as its whole
  /// allowance `at_worst`, and otherwise as its estimate.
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

  /// How many of the anchor's `bits` may be deferred, so that the rest of the GOP pays for them.
  VPIPE_DEVICE Bits deferrable_bits(Bits bits) const {
    if (!job_.key()) return 0;
    const Bits limit = job_.forecast.first == 0 ? target_.bitrate : bits_in(kDeferralMs);
    return larger(
        smaller(bits - job_.forecast.mini_gop.fill.budget,
                smaller(limit, share_of(job_.forecast.gop_budget, kGopDeferralShare)) - stream_.deferred),
        0);
  }

  /// The deferred bits that fall due while `budget` comes in, if this mini-GOP adds `deferred` to them.
  VPIPE_DEVICE Bits repayment(Bits deferred, Bits budget) const {
    const Bits term = job_.forecast.gop_budget;
    const Bits rest = stream_.deferred + deferred;
    return rest == 0 ? 0 : smaller(rest, initial_deferred(deferred) * smaller(budget, term) / term);
  }

  /// The debt once the mini-GOP has taken `bits`, if none of them were deferred.
  VPIPE_DEVICE Bits debt_after(Bits bits) const {
    return stream_.debt + bits - job_.forecast.mini_gop.fill.budget;
  }

  /// The ABR budget for that time.
  VPIPE_DEVICE Bits bits_in(int milliseconds) const { return Bits{target_.bitrate} * milliseconds / 1000; }

  /// Charges a mini-GOP whose anchor has been accepted. `b_bits` is the estimate for its B pictures.
  VPIPE_DEVICE void commit_mini_gop(const PictureRate& anchor, Bits b_bits) const {
    constexpr int kHistorySeconds = 60;
    if (target_.bitrate == 0) return;
    const Bits budget = job_.forecast.mini_gop.fill.budget;
    const Bits repaid = repayment(0, budget);
    const Bits deferred = deferrable_bits(anchor.bits);
    stream_.initial_deferred = initial_deferred(deferred);
    stream_.deferred += deferred - repaid;
    charge(anchor.bits - deferred, anchor.last.shift);
    charge(b_bits + repaid, stream_.shift);
    stream_.debt =
        larger(stream_.debt - budget - Bits{target_.delimiter_bits} * job_.forecast.mini_gop.pictures,
               -Bits{kCreditSeconds} * target_.bitrate);
    stream_.past_budget += budget;
    if (stream_.past_budget <= Bits{kHistorySeconds} * target_.bitrate) return;
    stream_.past_bits -= stream_.past_bits / 64;
    stream_.past_budget -= stream_.past_budget / 64;
  }

 private:
  VPIPE_DEVICE Bits initial_deferred(Bits deferred) const {
    return deferred > 0 ? stream_.deferred + deferred : stream_.initial_deferred;
  }

  /// The further the bitrate moves, the less of the past is kept. A caller that nudges it at every frame
  /// still has its debts made up for, and a leap starts almost afresh.
  VPIPE_DEVICE void carry_over(Bits former) const {
    const Bits kept_q16 = (smaller(former, target_.bitrate) << 16) / larger(former, target_.bitrate);
    stream_.debt = larger(smaller(stream_.debt, former), -former);
    stream_.past_budget = stream_.past_budget * ((Bits{target_.bitrate} << 16) / former) >> 16;
    for (Bits* value : {&stream_.debt, &stream_.deferred, &stream_.initial_deferred, &stream_.past_bits,
                        &stream_.past_budget, &stream_.anchors.bits, &stream_.anchors.load,
                        &stream_.b_pictures.bits, &stream_.b_pictures.load})
      *value = *value * (kept_q16 * kept_q16 >> 16) >> 16;
  }

  VPIPE_DEVICE void charge(Bits bits, QpQ8 shift) const {
    stream_.debt += bits;
    stream_.past_bits = larger(stream_.past_bits + model_.raised(bits, -shift), 0);
  }

  const RateJob& job_;
  const RateTarget& target_;
  StreamRate& stream_;
  SizeModel model_;
};

}  // namespace vpipe::gpu
