// Opens a group: settles the accounts, and writes the terms of its anchor's first attempt.

#include "gpu/ratecontrol/planner.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {
namespace {

/// Follows what a key picture's mean QP would differ from the stream's by.
VPIPE_DEVICE void follow_key_offset(const RateJob& job, int planned_qp, StreamRate& stream) {
  const Forecast& forecast = job.forecast;
  const int offset = planned_qp - job.target.qp;
  stream.last_key_offset = stream.key_offset;
  if (job.key()) stream.key_offset = offset;
  // An anchor is worth as much as a key picture only if a whole look-ahead inherits from it.
  if (job.key() || forecast.stretches == 0 || forecast.last_phase <= forecast.phase_before) return;
  stream.key_offset += (offset - stream.key_offset) * forecast.own.pictures / 64;
}

/// Warp-wide.
VPIPE_DEVICE void open_mini_gop(const RateJob& job, int planned_qp, Outlook& outlook) {
  if (lane() == 0) {
    RateTracker(job, outlook.stream).settle();
    follow_key_offset(job, planned_qp, outlook.stream);
  }
  const Planner planner(job, outlook, planned_qp);
  const Shifts shifts = planner.choose();
  if (lane() != 0) return;
  *job.picture = planner.picture_for(shifts, outlook.sure.fullness);
  outlook.stream.next_shift = shifts.mini_gop;
  job.state->stream = outlook.stream;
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
    copy_together<kThreads>(job.state->stream, shared.outlook.stream);
    int sum = 0;
    constexpr int kAtOnce = 32;  // Loads that are in flight together: at 1080p, all.
    const int count = job.target.macroblocks;
    for (int first = simt::thread(); first < count; first += kAtOnce * kThreads) {
      int planned[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) planned[k] = job.qps_q8[minimum(first + k * kThreads, count - 1)];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) sum += first + k * kThreads < count ? planned[k] >> 4 : 0;
    }
    const int mean = shared.scan(sum, Add{}).total / count * 16;
    if (warp() == 0) open_mini_gop(copy, mean, shared.outlook);
  }
};

}  // namespace

void plan_rate(const Launch<RateJob>& pictures) {
  launch(PlanRate{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
