// Opens a mini-GOP: brings the stream's rate-control state up to date, and plans the anchor's first attempt.

#include "gpu/ratecontrol/planner.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {
namespace {

/// Tracks how far MB-tree and adaptive quantisation would move a key picture's mean QP from the stream's.
VPIPE_DEVICE void follow_key_offset(const RateJob& job, QpQ8 planned_qp, StreamRate& stream) {
  const Forecast& forecast = job.forecast;
  const QpQ8 offset = planned_qp - job.target.qp;
  stream.last_key_offset = stream.key_offset;
  if (job.key()) stream.key_offset = offset;
  // MB-tree treats a P picture like a key picture only if a whole look-ahead inherits from it.
  if (job.key() || forecast.spans == 0 || forecast.last_phase <= forecast.phase_before) return;
  stream.key_offset += (offset - stream.key_offset) * forecast.mini_gop.pictures / 64;
}

/// Warp-wide.
VPIPE_DEVICE void open_mini_gop(const RateJob& job, QpQ8 planned_qp, Projection& projection) {
  if (lane() == 0) {
    RateTracker(job, projection.stream).settle();
    follow_key_offset(job, planned_qp, projection.stream);
  }
  const Planner planner(job, projection, planned_qp);
  const Shifts shifts = planner.choose();
  if (lane() != 0) return;
  *job.picture = planner.picture_for(shifts, projection.worst_vbv.fullness);
  projection.stream.next_shift = shifts.mini_gop;
  job.state->stream = projection.stream;
}

struct PlanRate {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];
    BlockScan<int, kThreads> scan;
    Projection projection;
  };

  static constexpr int blocks(const RateJob& job) { return job.anchor ? 1 : 0; }

  VPIPE_DEVICE void run(const RateJob& job, int /*block*/, Shared& shared) const {
    auto& copy = reinterpret_cast<RateJob&>(shared.job);
    copy_together<kThreads>(job, copy);
    copy_together<kThreads>(job.state->stream, shared.projection.stream);
    int sum = 0;
    constexpr int kAtOnce = 32;  // This many loads are in flight together, which at 1080p is all.
    const int count = job.target.macroblocks;
    for (int first = simt::thread(); first < count; first += kAtOnce * kThreads) {
      QpQ8 planned[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) planned[k] = job.qps_q8[minimum(first + k * kThreads, count - 1)];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) sum += first + k * kThreads < count ? planned[k] >> 4 : 0;
    }
    const QpQ8 mean = shared.scan(sum, Add{}).total / count * 16;
    if (warp() == 0) open_mini_gop(copy, mean, shared.projection);
  }
};

}  // namespace

void plan_rate(const Launch<RateJob>& pictures) {
  launch(PlanRate{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
