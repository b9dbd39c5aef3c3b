// Opens a group: settles the accounts, and writes the terms of its anchor's first attempt.

#include "gpu/common/block_scan.cuh"
#include "gpu/rate/planner.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// Follows what a key picture's mean QP would differ from the stream's by.
VPIPE_DEVICE void follow_key_offset(const RateJob& job, int planned_qp, Accounts& accounts) {
  const Forecast& forecast = job.forecast;
  const int offset = planned_qp - job.target.qp;
  accounts.last_key_offset = accounts.key_offset;
  if (job.key()) accounts.key_offset = offset;
  // An anchor is worth as much as a key picture only if a whole look-ahead inherits from it.
  if (job.key() || forecast.stretches == 0 || forecast.last_phase <= forecast.phase_before) return;
  accounts.key_offset += (offset - accounts.key_offset) * forecast.own.pictures / 64;
}

/// Warp-wide.
VPIPE_DEVICE void open_group(const RateJob& job, int planned_qp, Outlook& outlook) {
  if (lane() == 0) {
    Bookkeeper(job, outlook.accounts).settle();
    follow_key_offset(job, planned_qp, outlook.accounts);
  }
  const Planner planner(job, outlook, planned_qp);
  const Shifts shifts = planner.choose();
  if (lane() != 0) return;
  *job.entry = planner.entry_for(shifts, outlook.sure.fullness);
  outlook.accounts.next_shift = shifts.group;
  job.ledger->accounts = outlook.accounts;
}

struct PlanRate {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];
    BlockScan<int, kThreads> scan;
    Outlook outlook;
  };

  static constexpr int blocks(const RateJob& job) { return job.anchor ? 1 : 0; }

  VPIPE_DEVICE void run(const RateJob& job, int /*block*/, Shared& shared) const {
    auto& copy = reinterpret_cast<RateJob&>(shared.job);
    copy_together<kThreads>(job, copy);
    copy_together<kThreads>(job.ledger->accounts, shared.outlook.accounts);
    int sum = 0;
    constexpr int kAtOnce = 32;  // Loads that are in flight together: at 1080p, all.
    const int count = job.target.macroblocks;
    for (int first = simt::thread(); first < count; first += kAtOnce * kThreads) {
      int planned[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) planned[k] = job.exact_qps[minimum(first + k * kThreads, count - 1)];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) sum += first + k * kThreads < count ? planned[k] >> 4 : 0;
    }
    const int mean = shared.scan(sum, Add{}).total / count * 16;
    if (warp() == 0) open_group(copy, mean, shared.outlook);
  }
};

}  // namespace

void plan_rate(const Launch<RateJob>& pictures) {
  launch(PlanRate{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
