// Chooses how far a group's QPs are shifted from those that were planned. One shift for all that is foreseen
// gives the best quality, so it is the lowest that keeps the average and the cap over the whole forecast.

#include "common/block_scan.cuh"
#include "rate/accounts.cuh"
#include "runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// A `Stretch`'s bits at a shift of 0.
struct Weight {
  Bits anchors;
  Bits b_pictures;
};

/// What the lanes share.
struct Outlook {
  static constexpr int kOwn = kMaxStretches;
  static constexpr int kUsual = kOwn + 1;

  Accounts accounts;
  Weight weights[kUsual + 1];
  // With the anchor's inflow.
  Bucket likely;
  Bucket sure;
};

/// Each lane of a warp weighs another shift.
class Planner {
 public:
  VPIPE_DEVICE Planner(const RateJob& job, Outlook& outlook, int planned_qp)
      : job_(job),
        target_(job.target),
        forecast_(job.forecast),
        outlook_(outlook),
        model_(job, outlook.accounts),
        books_(job, outlook.accounts),
        qp_(planned_qp) {}

  VPIPE_DEVICE void run() {
    if (lane() == 0) open_books();
    simt::sync_warp();
    if (lane() < forecast_.stretches || lane() == Outlook::kOwn || lane() == Outlook::kUsual) {
      const Stretch& stretch = lane() == Outlook::kOwn     ? forecast_.own
                               : lane() == Outlook::kUsual ? forecast_.usual
                                                           : forecast_.ahead[lane()];
      outlook_.weights[lane()] = {model_.anchors_bits(stretch), model_.b_bits(stretch.b_complexity)};
    }
    simt::sync_warp();

    const int shift = lowest([&](int tried) { return is_enough(tried); });
    const Bits aim = share_of(allowance(), kAimedShare);
    const int own_shift = capped() && anchor_bits(shift) > aim
                              ? lowest([&](int tried) { return anchor_bits(tried) <= aim; })
                              : shift;
    simt::sync_warp();
    if (lane() == 0) write_entry(shift, own_shift);
  }

 private:
  VPIPE_DEVICE bool capped() const { return target_.bufsize != 0; }
  VPIPE_DEVICE Bits anchor_bits(int shift) const { return model_.anchor_bits(qp_ + shift); }
  VPIPE_DEVICE Bits own_b_bits(int shift) const {
    return model_.raised(outlook_.weights[Outlook::kOwn].b_pictures, shift);
  }
  VPIPE_DEVICE Bits allowance() const {
    return larger(smaller(outlook_.sure.fullness - forecast_.reserve, forecast_.largest_anchor), 0);
  }

  VPIPE_DEVICE void open_books() {
    Accounts& accounts = outlook_.accounts = job_.ledger->accounts;
    books_.settle();
    // Near a GOP's end, anchors are worth little, which says nothing of the key picture that follows.
    const int weight = forecast_.first == 0 ? 64 : forecast_.own.pictures;
    accounts.key_offset += (qp_ - target_.qp - accounts.key_offset) * weight / 64;
    outlook_.likely = books_.bucket(false);
    outlook_.sure = books_.bucket(true);
    outlook_.likely.fill(forecast_.pictures[0].income.inflow);
    outlook_.sure.fill(forecast_.pictures[0].income.inflow);
  }

  /// Warp-wide. The lowest shift for which `holds`, as it must for all higher ones too; or the highest of
  /// all.
  template <class Holds>
  VPIPE_DEVICE int lowest(Holds holds) const {
    int low = target_.bitrate == 0 ? 0 : -maximum(target_.qp, qp_);
    int high = maximum(kTopQp - minimum(target_.qp, qp_), low);
    for (int round = 0; round < 2; ++round) {
      const auto at = [&](int i) { return low + (high - low) * i / 31; };
      const int first = lowest_bit(simt::ballot(holds(at(lane()))) | 1U << 31);
      const int below = at(maximum(first - 1, 0));
      high = at(first);
      low = below;
    }
    return high;
  }

  VPIPE_DEVICE bool is_enough(int shift) const {
    const Bits anchor = anchor_bits(shift);
    if (target_.constant && anchor + own_b_bits(shift) <= spare_bits()) return true;
    return (target_.bitrate == 0 || keeps_average(shift, anchor)) && (!capped() || keeps_cap(shift, anchor));
  }

  /// What would flow over before the next group, unless this one takes it.
  VPIPE_DEVICE Bits spare_bits() const {
    const Bits inflow =
        forecast_.own.income.inflow - forecast_.pictures[0].income.inflow + forecast_.usual.income.inflow;
    return outlook_.likely.fullness + inflow - target_.bufsize;
  }

  /// The shift that meets the budget ahead, drawn towards the one that would have met it so far too, and
  /// pushed by the debt.
  VPIPE_DEVICE bool keeps_average(int shift, Bits anchor) const {
    const Accounts& accounts = outlook_.accounts;
    const Weight& usual = outlook_.weights[Outlook::kUsual];
    Bits weight = outlook_.weights[Outlook::kOwn].b_pictures +
                  forecast_.more_for_average * (usual.anchors + usual.b_pictures);
    Bits budget =
        forecast_.own.income.budget + Bits{forecast_.more_for_average} * forecast_.usual.income.budget;
    for (int i = 0; i < forecast_.stretches; ++i) {
      weight += outlook_.weights[i].anchors + outlook_.weights[i].b_pictures;
      budget += forecast_.ahead[i].income.budget;
    }
    if (capped()) anchor = smaller(anchor, allowance());
    const Bits loan = books_.loan_for(anchor);
    const Bits bits = anchor - loan + model_.raised(weight, shift) +
                      books_.repayment(accounts.first_loan + loan, accounts.loan + loan, budget);
    const int ahead = model_.rise_between(bits, budget);
    const int overall =
        model_.rise_between(model_.raised(accounts.past_bits, shift) + bits, accounts.past_budget + budget);
    const int sway = clamp(overall - ahead, -kHistorySway, kHistorySway);

    // At a constant rate, a debt is room in the buffer, without which bits are lost.
    const Bits wanted = target_.constant && !forecast_.ends
                            ? smaller(share_of(target_.bufsize, kConstantRoom), target_.bitrate / 8)
                            : 0;
    const Bits tolerance = larger(Bits{target_.bitrate} * kToleranceMs / 1000, accounts.past_budget / 40) /
                           (forecast_.ends ? kEndHaste : 1);
    const auto debt = static_cast<int>(
        larger(smaller(256 * (accounts.debt + bits - budget - wanted) / tolerance, 1024), -1024));
    const int push = debt * (kDebtSlope + (debt * debt >> 8) * kDebtCube / 256) >> 8;
    return ahead + clamp(sway + push, -kHardestPush, kHardestPush) <= 0;
  }

  /// Whether the buffer stays clear of empty, and is well filled again in the end. A picture that no buffer
  /// could hold will get a higher QP of its own, and so counts as what fits.
  VPIPE_DEVICE bool keeps_cap(int shift, Bits anchor) const {
    const Bits largest = share_of(target_.bufsize - forecast_.reserve, kAimedShare);
    Bucket bucket = outlook_.likely;
    bucket.fullness -= smaller(anchor, share_of(allowance(), kAimedShare));
    bucket.fill(forecast_.own.income.inflow - forecast_.pictures[0].income.inflow - own_b_bits(shift));
    Bits lowest_fullness = forecast_.own.pictures > 1 ? bucket.fullness : target_.bufsize;
    const auto pass = [&](const Stretch& stretch, const Weight& weight, int times) {
      const int anchors = maximum(stretch.anchors, 1);
      const Bits each = smaller(model_.raised(weight.anchors, shift) / anchors, largest);
      const Bits first_inflow = stretch.income.inflow / stretch.pictures;
      bucket.fill(first_inflow);
      bucket.fullness -= each;
      lowest_fullness = smaller(lowest_fullness, bucket.fullness);
      bucket.fill(times * (stretch.income.inflow - each * anchors - model_.raised(weight.b_pictures, shift)) -
                  (first_inflow - each));
      lowest_fullness = smaller(lowest_fullness, bucket.fullness);
    };
    for (int i = 0; i < forecast_.watched; ++i) pass(forecast_.ahead[i], outlook_.weights[i], 1);
    if (forecast_.more_for_cap > 0)
      pass(forecast_.usual, outlook_.weights[Outlook::kUsual], forecast_.more_for_cap);
    bucket.fill(forecast_.usual.income.inflow);
    return lowest_fullness >= share_of(target_.bufsize, kLowestFullness) &&
           bucket.fullness >= share_of(target_.bufsize, kLastFullness);
  }

  /// By how much the anchor may exceed what was planned for it.
  VPIPE_DEVICE Bits leeway() const {
    // Only a key picture can put an average far off at once.
    if (target_.bitrate != 0 && job_.key()) return target_.bitrate / (forecast_.ends ? 16 : 4);
    // What a key picture will soon need could not flow in again.
    Bits inflow = forecast_.own.income.inflow - forecast_.pictures[0].income.inflow;
    for (int i = 0; capped() && i < forecast_.watched && inflow < target_.bufsize; ++i) {
      if (forecast_.ahead[i].anchors == 0) return larger(inflow / 4, target_.bufsize / 8);
      inflow += forecast_.ahead[i].income.inflow;
    }
    return INT32_MAX;
  }

  VPIPE_DEVICE void write_entry(int shift, int own_shift) const {
    LedgerEntry entry{};
    entry.income = forecast_.pictures[0].income;
    entry.complexity = forecast_.pictures[0].complexity;
    entry.estimate = static_cast<int>(smaller(anchor_bits(own_shift), INT32_MAX / 2));
    entry.room = static_cast<int>(outlook_.sure.fullness);
    entry.allowance = capped() ? static_cast<int>(allowance()) : INT32_MAX;
    const Bits spare = target_.constant ? larger(spare_bits() - own_b_bits(own_shift), 0) : 0;
    entry.most = static_cast<int>(smaller(entry.allowance, larger(entry.estimate, spare) + leeway()));
    entry.least = static_cast<int>(share_of(smaller(spare, entry.most), kWastefulShare));
    entry.shift = entry.first_shift = own_shift;
    *job_.entry = entry;
    outlook_.accounts.shift = shift;
    job_.ledger->accounts = outlook_.accounts;
  }

  const RateJob& job_;
  const RateTarget& target_;
  const Forecast& forecast_;
  Outlook& outlook_;
  SizeModel model_;
  Bookkeeper books_;
  int qp_;  ///< The anchor's mean, as it was planned.
};

struct PlanRate {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];  ///< A copy: one warp would wait for each part in turn.
    BlockScan<int, kThreads> scan;
    Outlook outlook;
  };

  static constexpr int blocks(const RateJob& job) { return job.anchor ? 1 : 0; }

  VPIPE_DEVICE void run(const RateJob& job, int /*block*/, Shared& shared) const {
    for (int i = simt::thread(); 4U * i < sizeof(RateJob); i += kThreads)
      shared.job[i] = reinterpret_cast<const Word*>(&job)[i];
    int sum = 0;
#pragma unroll 8
    for (int i = simt::thread(); i < job.target.macroblocks; i += kThreads) sum += job.exact_qps[i] >> 4;
    const int mean = shared.scan(sum, Add{}).total / job.target.macroblocks * 16;
    if (warp() == 0) Planner(reinterpret_cast<const RateJob&>(shared.job), shared.outlook, mean).run();
  }
};

}  // namespace

void plan_rate(const Launch<RateJob>& pictures) {
  launch(PlanRate{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
