// Rounds the macroblocks' fractional QPs to whole ones that seldom change along a row. Lambda keeps
// the fraction, and the slice's QP is their mean.

#include "gpu/ratecontrol/stages.hpp"
#include "gpu/ratecontrol/tuning.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {
namespace {

/// A thread takes a row.
struct RoundQps : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<int, kThreads>;

  static constexpr int blocks(const QpJob& job) { return job.qps == nullptr ? 0 : 1; }

  /// Rows round at points that are spread evenly, so that a fraction of a QP changes the size.
  static constexpr QpQ8 dither(int y) { return (158 * y + 128) % 256 - 128; }

  /// Past `kMaxQp` the shift cannot raise the quantiser step, so it raises lambda as that step would.
  static VPIPE_DEVICE int lambda_scale_q4(QpQ8 planned_qp, QpQ8 shift) {
    const QpQ8 excess = minimum(minimum(planned_qp + shift, kTopQp) - 256 * kMaxQp, shift);
    return static_cast<int>(times_power_of_2(16, maximum(excess, 0) / 3));
  }

  /// Lambda doubles every three QPs. A parabola follows that well enough over the hysteresis.
  static constexpr int lambda_share(QpQ8 excess) {
    return (1 << kLambdaShareBits) + (excess * (30 + (excess * 7 >> 9)) >> 8);
  }

  static VPIPE_DEVICE void report(AttemptPlan& rate, QpQ8 planned_qp) {
    rate.qp = planned_qp + rate.shift;
    rate.lambda_scale_q4 = lambda_scale_q4(planned_qp, rate.shift);
    rate.split_lambda_scale_q4 = lambda_scale_q4(planned_qp, rate.split.shift);
  }

  /// Adds the row's whole QPs to `sum`, and its planned ones to `planned_sum_q4`.
  static VPIPE_DEVICE void round_row(const QpJob& job, int y, int& sum, int& planned_sum_q4) {
    constexpr int kAtOnce = 24;  // This many loads are in flight together.
    const Geometry size = job.size;
    const QpQ8 shift = job.rate != nullptr ? job.rate->shift : 0;
    const QpSplit split = job.rate != nullptr ? job.rate->split : QpSplit{};
    const QpQ8 rounding = shift == 0 ? 0 : dither(y);
    const int end = (y + 1) * size.mb_width;
    std::uint8_t* const qps = job.qps;
    // With a CRF, the slice header cannot turn deblocking off (see `PictureJob::deblocks`). So the QPs stay
    // under the first that is deblocked, unless the VBV has raised them.
    const bool avoids_deblocking =
        job.renews_still && shift == 0 && (job.refresh.end == 0 || !job.refresh.allows(y, 3, 0, 0));
    const int last_avoided = avoids_deblocking ? kLastAvoidedQp : 0;
    const auto max_qp_at = [&](QpQ8 used) {
      return job.max_qp + (maximum(used - job.bounded_shift, 0) + rounding + 128) / 256;
    };
    const int max_qp = max_qp_at(shift);
    const int split_max_qp = max_qp_at(split.shift);
    const QpQ8 hysteresis = job.holds_qps ? kWideQpHysteresis : kQpHysteresis;
    int qp = -kMaxQp;
    for (int first = y * size.mb_width; first < end; first += kAtOnce) {
      QpQ8 planned[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) planned[k] = job.qps_q8[minimum(first + k, end - 1)];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        const int i = first + k;
        const bool in_split = split.contains(i, size.macroblocks());
        const QpQ8 exact = clamp(planned[k] + (in_split ? split.shift : shift) + rounding, 0, 256 * kMaxQp);
        if (absolute(exact - 256 * qp) > hysteresis) qp = (exact + 128) >> 8;
        if (i >= end) continue;
        const int whole = clamp(qp <= last_avoided ? minimum(qp, kFirstDeblockedQp - 1) : qp, job.min_qp,
                                in_split ? split_max_qp : max_qp);
        qps[i] = whole;
        qps[lambda_share_index(size, i)] = lambda_share(exact - 256 * qp);
        sum += whole;
        planned_sum_q4 += planned[k] >> 4;
      }
    }
  }

  VPIPE_DEVICE void run(const QpJob& job, int /*block*/, Shared& scan) const {
    const Geometry size = job.size;
    int sum = 0;
    int planned_sum_q4 = 0;
    for (int y = simt::thread(); y < size.mb_height; y += kThreads) round_row(job, y, sum, planned_sum_q4);
    const int total = scan(sum, Add{}).total;
    if (simt::thread() == 0)
      job.qps[size.macroblocks()] = (total + size.macroblocks() / 2) / size.macroblocks();
    if (job.rate == nullptr) return;
    const int planned_total_q4 = scan(planned_sum_q4, Add{}).total;
    if (simt::thread() == 0) report(*job.rate, planned_total_q4 / size.macroblocks() * 16);
  }
};

}  // namespace

void round_qps(const Launch<QpJob>& pictures) {
  launch(RoundQps{}, &StageTimes::cost_us, pictures);
}

}  // namespace vpipe::gpu
