// Accepts a picture's packet, or says how the next attempt is to differ. An accepted anchor then shares out
// what is left among its B pictures, which can so be coded side by side.

#include "gpu/rate/band.cuh"
#include "gpu/rate/planner.cuh"
#include "gpu/rate/retry.cuh"
#include "gpu/runtime/kernel.cuh"
#include "src/rate/cap_limits.hpp"

namespace vpipe::gpu {
namespace {

/// For one thread. `entry` is a copy of the picture's, and `accounts` of the stream's if that is an anchor.
class Judge {
 public:
  VPIPE_DEVICE Judge(const RateJob& job, LedgerEntry& entry, Accounts& accounts)
      : job_(job),
        target_(job.target),
        entry_(entry),
        accounts_(accounts),
        model_(job, accounts_),
        books_(job, accounts_) {}

  /// Takes in the size of the attempt.
  VPIPE_DEVICE void record() {
    entry_.bits = packet_bits();
    if (entry_.holds_rest) return;
    const Band& band = entry_.band;
    const Trial before = entry_.last;
    entry_.last = {
        entry_.shift + static_cast<int>(Bits{band.shift - entry_.shift} * band.length / target_.macroblocks),
        entry_.bits};
    if (job_.key()) model_.learn_key(entry_, before);
    if (band.length > 0) return;
    if (entry_.bits > entry_.most) entry_.larger = entry_.too_large;
    (entry_.bits > entry_.most ? entry_.too_large : entry_.fitting) = entry_.last;
  }

  /// Moves the entry on to its next attempt. Returns what that one's band may add, if it is to have one. A
  /// key picture has been planned again from its size, for `new_shift`.
  VPIPE_DEVICE int decide(int new_shift) {
    const RetryPlanner planner(job_, model_, entry_, job_.anchor ? accounts_.refined_qp : 0, new_shift);
    if (planner.accepts()) {
      accept(entry_.bits);
      return 0;
    }
    const Retry retry = planner.next();
    entry_.attempt = retry.attempt;
    entry_.shift = retry.shift;
    entry_.searches = retry.searches;
    entry_.holds_rest = retry.holds_rest;
    entry_.band = {band_start(), 0, entry_.too_large.shift};
    return retry.band_bits;
  }

 private:
  /// What is frozen can wait for its turn, but what is flat has lost its picture.
  VPIPE_DEVICE int band_start() const {
    if (entry_.holds_rest && job_.first_refreshed >= 0) return job_.first_refreshed;
    return job_.anchor ? accounts_.next_band : 0;
  }

  VPIPE_DEVICE int packet_bits() const {
    const SliceTotals& totals = *job_.totals;
    const int zero_words = job_.cabac() ? h264::cabac_zero_words(totals.bins, totals.bytes, job_.slicing) : 0;
    return 8 * (job_.prefix_bytes + totals.bytes + 3 * zero_words) + kDelimiterBits;
  }

  VPIPE_DEVICE void accept(int bits) {
    *job_.report = {entry_.holds_rest, target_.bufsize != 0 && bits - kDelimiterBits > entry_.room};
    if (job_.anchor) {
      accounts_.next_band = (accounts_.next_band + maximum(entry_.band.length, 1)) % target_.macroblocks;
      model_.learn_anchor(entry_);
      accounts_.shift = accounts_.next_shift;
      accounts_.was_still = job_.forecast.still;
      accounts_.was_key = job_.key();
      accounts_.was_cheap = bits <= job_.forecast.own.income.budget / job_.forecast.own.pictures;
      books_.book_group(entry_, share_out());
    }
    entry_.attempt = kAccepted;
  }

  /// If the anchor took far more than was expected, its B pictures would too. This is their rise in QP.
  VPIPE_DEVICE int surprise() const {
    if (target_.bitrate == 0 || job_.forecast.still) return 0;
    const Bits expected = 2 * Bits{entry_.estimate} + job_.forecast.own.income.budget / 2;
    return clamp(model_.rise_between(entry_.bits, expected), 0, 4 * 256);
  }

  /// Returns the sum of the B pictures' estimates. Even if each takes all that it may, the buffer holds.
  VPIPE_DEVICE Bits share_out() const {
    const Forecast& forecast = job_.forecast;
    if (forecast.own.pictures == 1) return 0;
    // Bits that refine a B picture past its anchor are soon forgotten.
    const int shift = maximum(accounts_.shift + surprise(), entry_.last.shift);
    const Bits all = larger(model_.raised(model_.b_bits(forecast.own.b_complexity), shift), 1);
    Bucket bucket{target_.bufsize, entry_.room - entry_.bits};
    const Bits at_hand =
        bucket.fullness - forecast.reserve + forecast.own.income.inflow - entry_.income.inflow;
    // Unless the next group waits for them, what they may take is locked up.
    const Bits leeway = forecast.settled == forecast.first ? entry_.leeway : forecast.own.income.inflow / 2;
    const Bits granted = smaller(at_hand, 2 * all + leeway);
    Bits sum = 0;
    for (int i = 1; i < forecast.own.pictures; ++i) {
      LedgerEntry b{};
      b.income = forecast.pictures[i].income;
      b.complexity = forecast.pictures[i].complexity;
      b.is_b = true;
      b.deblocking = target_.bitrate != 0 ? Deblocking::on : Deblocking::implied;
      b.shift = shift;
      Bits estimate = all * b.complexity / forecast.own.b_complexity;
      b.allowance = INT32_MAX;
      if (target_.bufsize != 0) {
        bucket.fill(b.income.inflow);
        const Bits spare = bucket.fullness + b.income.inflow - bucket.size;
        const Bits wanted = larger(granted * b.complexity / forecast.own.b_complexity, spare);
        b.room = static_cast<int>(bucket.fullness);
        b.allowance = static_cast<int>(larger(
            smaller(smaller(wanted, b.room - forecast.reserve), forecast.largest_b), target_.skipped_bits));
        bucket.fullness -= b.allowance;
        // At a constant rate, it may as well take bits that would be lost.
        const Bits aim = smaller(larger(estimate, target_.constant ? share_of(spare, kAimedBShare) : 0),
                                 share_of(b.allowance, kAimedBShare));
        const int rise = maximum(model_.rise_between(estimate, aim), forecast.still ? 0 : -kLongestBFall);
        b.shift += rise;
        estimate = model_.raised(estimate, rise);
      }
      b.first_shift = b.shift;
      b.most = b.allowance;
      b.finest_shift = b.shift;
      sum += b.estimate = static_cast<int>(smaller(estimate, INT32_MAX));
      (*job_.ledger)[forecast.first + i] = b;
    }
    return sum;
  }

  const RateJob& job_;
  const RateTarget& target_;
  LedgerEntry& entry_;
  Accounts& accounts_;
  SizeModel model_;
  Bookkeeper books_;
};

/// Warp-wide. The shift that a key picture would get, now that its size at one QP is known.
VPIPE_DEVICE int plan_again(const RateJob& job, const LedgerEntry& entry, Outlook& outlook) {
  const Shifts shifts = Planner(job, outlook, entry.planned_qp).choose();
  if (lane() == 0) outlook.accounts.next_shift = shifts.group;
  return shifts.anchor;
}

struct JudgeSize {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];
    LedgerEntry entry;
    Outlook outlook;
    int band_bits;
    bool had_band;
    BandFinder<kThreads> bands;
  };

  static constexpr int blocks(const RateJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const RateJob& original, int /*block*/, Shared& shared) const {
    auto& job = reinterpret_cast<RateJob&>(shared.job);
    LedgerEntry& entry = shared.entry;
    Accounts& accounts = shared.outlook.accounts;
    copy_together<kThreads>(original, job);
    copy_together<kThreads>(*original.entry, entry);
    if (original.anchor) copy_together<kThreads>(original.ledger->accounts, accounts);
    simt::sync_block();
    if (warp() == 0) {
      if (lane() == 0) {
        shared.had_band = entry.band.length > 0 || entry.holds_rest;
        Judge(job, entry, accounts).record();
      }
      simt::sync_warp();
      const int new_shift =
          job.key() && !shared.had_band ? plan_again(job, entry, shared.outlook) : entry.shift;
      simt::sync_warp();
      if (lane() == 0) shared.band_bits = Judge(job, entry, accounts).decide(new_shift);
    }
    simt::sync_block();
    if (job.anchor) copy_together<kThreads>(accounts, job.ledger->accounts);
    if (entry.attempt < kLastAttempt && job.target.bufsize != 0 && !shared.had_band)
      shared.bands.keep_sizes(job, entry.last.bits > entry.most);
    const int length =
        shared.band_bits > 0 ? shared.bands.length(job, entry, entry.band.first, shared.band_bits) : 0;
    if (simt::thread() != 0) return;
    entry.band.length = length;
    // The terms stay untouched, as a later group may be reading them.
    static_cast<Progress&>(*job.entry) = entry;
  }
};

}  // namespace

void judge_size(const Launch<RateJob>& pictures) {
  launch(JudgeSize{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
