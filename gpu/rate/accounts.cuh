#pragma once

// What has been spent: of the decoder's buffer, and of the average's budget.

#include "gpu/rate/size_model.cuh"
#include "src/rate/cap_limits.hpp"

namespace vpipe::gpu {

/// Block-wide. One thread that worked on device memory would wait for each part in turn, so it gets copies.
template <int kThreads, class Record>
VPIPE_DEVICE void copy_together(const Record& from, Record& to) {
  static_assert(sizeof(Record) % sizeof(Word) == 0);
  for (unsigned i = simt::thread(); i < sizeof(Record) / sizeof(Word); i += kThreads)
    reinterpret_cast<Word*>(&to)[i] = reinterpret_cast<const Word*>(&from)[i];
}

/// The decoder's buffer.
struct Bucket {
  Bits size;
  Bits fullness;

  constexpr void fill(Bits inflow) { fullness = smaller(fullness + inflow, size); }
};

/// For one thread.
class Bookkeeper {
 public:
  VPIPE_DEVICE Bookkeeper(const RateJob& job, Accounts& accounts)
      : job_(job), target_(job.target), accounts_(accounts), model_(job, accounts) {}

  /// Takes in the true sizes that are now known.
  VPIPE_DEVICE void settle() const {
    if (job_.forecast.first == 0) {
      accounts_ = {};
      accounts_.fullness = Bits{target_.bufsize} * 9 / 10 - job_.forecast.own.income.inflow;
    }
    Bucket bucket{job_.forecast.former_bufsize, accounts_.fullness};
    for (; accounts_.settled < job_.forecast.settled; ++accounts_.settled) {
      const LedgerEntry& entry = (*job_.ledger)[accounts_.settled];
      bucket.fill(entry.income.inflow);
      bucket.fullness = larger(bucket.fullness - entry.bits, 0);
      if (!entry.is_b) continue;
      model_.learn_b(entry);
      charge(entry.bits - entry.estimate, entry.last.shift);
    }
    accounts_.fullness = bucket.fullness;
    // The same QP is another shift, if the plans have moved.
    if (job_.forecast.former_qp != target_.qp)
      accounts_.shift = maximum(accounts_.shift + job_.forecast.former_qp - target_.qp, 0);
    if (job_.forecast.former_bitrate != target_.bitrate) carry_over(job_.forecast.former_bitrate);
  }

  /// The buffer before the group's inflow: if each unsettled B picture takes all that it may, or if it takes
  /// its estimate.
  VPIPE_DEVICE Bucket bucket(bool at_worst) const {
    Bucket bucket{target_.bufsize, accounts_.fullness};
    for (std::int64_t i = accounts_.settled; i < job_.forecast.first; ++i) {
      const LedgerEntry& entry = (*job_.ledger)[i];
      bucket.fill(entry.income.inflow);
      bucket.fullness = larger(bucket.fullness - (!entry.is_b ? entry.bits
                                                  : at_worst  ? entry.allowance
                                                              : entry.estimate),
                               0);
    }
    return bucket;
  }

  /// The part of the group's anchor that is paid for later.
  VPIPE_DEVICE Bits loan_for(Bits bits) const {
    if (!job_.key()) return 0;
    const Bits limit = job_.forecast.first == 0 ? target_.bitrate : bits_in(kLoanMs);
    return larger(smaller(bits - job_.forecast.own.income.budget,
                          smaller(limit, share_of(job_.forecast.gop_budget, kGopLoanShare)) - accounts_.loan),
                  0);
  }

  /// What is due while `budget` comes in, if the group takes a new `loan`.
  VPIPE_DEVICE Bits repayment(Bits loan, Bits budget) const {
    const Bits term = job_.forecast.gop_budget;
    const Bits rest = accounts_.loan + loan;
    return rest == 0 ? 0 : smaller(rest, first_loan(loan) * smaller(budget, term) / term);
  }

  /// Once the anchor has taken `bits`, but for any loan.
  VPIPE_DEVICE Bits debt_after(Bits bits) const {
    return accounts_.debt + bits - job_.forecast.own.income.budget;
  }

  /// What the average brings in that time.
  VPIPE_DEVICE Bits bits_in(int milliseconds) const { return Bits{target_.bitrate} * milliseconds / 1000; }

  /// Once the anchor is accepted. `b_bits` is the estimate for its B pictures.
  VPIPE_DEVICE void book_group(const LedgerEntry& anchor, Bits b_bits) const {
    constexpr int kHistorySeconds = 60;
    if (target_.bitrate == 0) return;
    const Bits budget = job_.forecast.own.income.budget;
    const Bits repaid = repayment(0, budget);
    const Bits loan = loan_for(anchor.bits);
    accounts_.first_loan = first_loan(loan);
    accounts_.loan += loan - repaid;
    charge(anchor.bits - loan, anchor.last.shift);
    charge(b_bits + repaid, accounts_.shift);
    accounts_.debt = larger(accounts_.debt - budget - Bits{kDelimiterBits} * job_.forecast.own.pictures,
                            -Bits{kCreditSeconds} * target_.bitrate);
    accounts_.past_budget += budget;
    if (accounts_.past_budget <= Bits{kHistorySeconds} * target_.bitrate) return;
    accounts_.past_bits -= accounts_.past_bits / 64;
    accounts_.past_budget -= accounts_.past_budget / 64;
  }

 private:
  VPIPE_DEVICE Bits first_loan(Bits loan) const {
    return loan > 0 ? accounts_.loan + loan : accounts_.first_loan;
  }

  /// The further the average moves, the less of the past is kept. A caller that nudges it at every frame
  /// still has its debts made up for, and a leap starts almost afresh.
  VPIPE_DEVICE void carry_over(Bits former) const {
    const Bits kept = (smaller(former, target_.bitrate) << 16) / larger(former, target_.bitrate);
    accounts_.debt = larger(smaller(accounts_.debt, former), -former);
    accounts_.past_budget = accounts_.past_budget * ((Bits{target_.bitrate} << 16) / former) >> 16;
    for (Bits* value : {&accounts_.debt, &accounts_.loan, &accounts_.first_loan, &accounts_.past_bits,
                        &accounts_.past_budget, &accounts_.anchors.bits, &accounts_.anchors.load,
                        &accounts_.b_pictures.bits, &accounts_.b_pictures.load})
      *value = *value * (kept * kept >> 16) >> 16;
  }

  VPIPE_DEVICE void charge(Bits bits, int shift) const {
    accounts_.debt += bits;
    accounts_.past_bits = larger(accounts_.past_bits + model_.raised(bits, -shift), 0);
  }

  const RateJob& job_;
  const RateTarget& target_;
  Accounts& accounts_;
  SizeModel model_;
};

}  // namespace vpipe::gpu
