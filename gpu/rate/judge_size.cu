// Accepts a picture's packet, or says how the next attempt is to differ. An accepted anchor then shares out
// what is left among its B pictures, which can so be coded side by side.

#include "rate/accounts.cuh"
#include "rate/band.cuh"
#include "rate/cap_limits.hpp"
#include "rate/retry.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// For one thread. `entry` is a copy of the picture's.
class Judge {
 public:
  VPIPE_DEVICE Judge(const RateJob& job, LedgerEntry& entry)
      : job_(job),
        target_(job.target),
        entry_(entry),
        accounts_(job.ledger->accounts),
        model_(job, accounts_),
        books_(job, accounts_) {}

  /// Moves the entry on to its next attempt. Returns what that one's band may add, if it is to have one.
  VPIPE_DEVICE int run() {
    const int bits = packet_bits();
    if (!entry_.holds_rest) record(bits);
    if (accepts(bits)) {
      accept(bits);
      return 0;
    }
    const Retry retry = entry_.attempt == kFourthAttempt ? Retry{entry_.shift, 0, false, true}
                                                         : RetryPlanner(job_, model_, entry_).next(bits);
    entry_.attempt = static_cast<Attempt>(entry_.attempt + 1);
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

  VPIPE_DEVICE void record(int bits) {
    const Band& band = entry_.band;
    entry_.last = {
        entry_.shift + static_cast<int>(Bits{band.shift - entry_.shift} * band.length / target_.macroblocks),
        bits};
    if (band.length == 0) (bits > entry_.most ? entry_.too_large : entry_.fitting) = entry_.last;
  }

  VPIPE_DEVICE bool accepts(int bits) const {
    if (entry_.attempt == kStandIn) return true;
    if (bits > entry_.allowance) return false;
    if (entry_.attempt == kFirstAttempt)
      return bits > entry_.most ? entry_.qp >= kTopQp - 64 : bits >= entry_.least || entry_.qp <= 0;
    // One that wanted more than it should have is to get most of that, by a band if it has not had one.
    const bool can_fill = target_.bufsize != 0 && entry_.too_large.bits != 0 && entry_.band.length == 0 &&
                          !entry_.holds_rest && entry_.attempt != kFourthAttempt;
    return !can_fill || bits >= share_of(entry_.most, kWastefulShare);
  }

  VPIPE_DEVICE void accept(int bits) {
    entry_.bits = bits;
    *job_.report = {entry_.holds_rest, target_.bufsize != 0 && bits - kDelimiterBits > entry_.room};
    if (job_.anchor) {
      accounts_.next_band = (accounts_.next_band + entry_.band.length) % target_.macroblocks;
      model_.learn_anchor(entry_);
      books_.book_group(entry_, share_out());
    }
    entry_.attempt = kAccepted;
  }

  /// Returns the sum of the B pictures' estimates. Even if each takes all that it may, the buffer holds.
  VPIPE_DEVICE Bits share_out() const {
    const Forecast& forecast = job_.forecast;
    // Bits that refine a B picture past its anchor are soon forgotten.
    const int shift = maximum(accounts_.shift, entry_.last.shift);
    if (forecast.own.pictures == 1) return 0;
    const Bits all = larger(model_.raised(model_.b_bits(forecast.own.b_complexity), shift), 1);
    Bucket bucket{target_.bufsize, entry_.room - entry_.bits};
    const Bits at_hand =
        bucket.fullness - forecast.reserve + forecast.own.income.inflow - entry_.income.inflow;
    // Unless the next group waits for them, what they may take is locked up.
    const Bits granted = forecast.settled == forecast.first
                             ? at_hand
                             : smaller(at_hand, 2 * all + forecast.own.income.inflow / 2);
    Bits sum = 0;
    for (int i = 1; i < forecast.own.pictures; ++i) {
      LedgerEntry b{};
      b.income = forecast.pictures[i].income;
      b.complexity = forecast.pictures[i].complexity;
      b.is_b = true;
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
        const int rise = maximum(model_.rise_between(estimate, aim), -kLongestBFall);
        b.shift += rise;
        estimate = model_.raised(estimate, rise);
      }
      b.first_shift = b.shift;
      b.most = b.allowance;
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

struct JudgeSize {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    LedgerEntry entry;
    int band_bits;
    bool had_band;
    BandFinder<kThreads> bands;
  };

  static constexpr int blocks(const RateJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const RateJob& job, int /*block*/, Shared& shared) const {
    LedgerEntry& entry = shared.entry;
    if (simt::thread() == 0) {
      entry = *job.entry;
      shared.had_band = entry.band.length > 0 || entry.holds_rest;
      shared.band_bits = Judge(job, entry).run();
    }
    simt::sync_block();
    if (entry.attempt < kStandIn && job.target.bufsize != 0 && !shared.had_band)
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
