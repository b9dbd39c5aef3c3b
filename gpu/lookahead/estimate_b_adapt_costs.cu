// Estimates the costs by which B-adapt places the B pictures. For each span of frames that ends with this
// one, it prices a sample of the macroblocks. A warp prices this frame as a P picture over two spans, or the
// middle frame of one span as a B picture.

#include "gpu/lookahead/match_costs.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_match.cuh"
#include "src/lookahead/tuning.hpp"

namespace vpipe::gpu {
namespace {

/// Which frame a warp predicts, and the offsets from there of its references.
struct Pairing {
  int frame;
  int offsets[2];

  static constexpr int count(int spans) { return (spans + 1) / 2 + spans - 1; }

  static constexpr Pairing of(int index, int spans) {
    const int span = index - (spans + 1) / 2 + 2;
    if (span < 2) return {0, {-2 * index - 1, -minimum(2 * index + 2, spans)}};
    return {middle_of(span) - span, {-middle_of(span), span - middle_of(span)}};
  }
};

struct EstimateBAdaptCosts {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 5;
  static constexpr int kRadius = 4;  // A chain drifts by up to half a sample a frame.

  struct Workspace {
    Window<kRadius> windows[1];
    Aligner aligner;
  };
  using Shared = Workspace[kWarpsPerBlock];

  static constexpr int blocks(const BAdaptJob& job) {
    return job.spans == 0 ? 0 : divide_up(job.samples * Pairing::count(job.spans), kWarpsPerBlock);
  }

  /// Picks one macroblock from each run of them. Its place in the run is scrambled, so that the sample
  /// follows no row or column.
  static VPIPE_DEVICE MbPosition position_of(const BAdaptJob& job, int sample) {
    const int count = job.frames.size.macroblocks();
    const int within = static_cast<int>(sample * 40503U & 0xffff) * (count / job.samples) >> 16;
    return MbPosition::at(sample * count / job.samples + within, job.frames.size);
  }

  static VPIPE_DEVICE Displacement find_centre(const FrameRing& frames, int offset, const MbPosition& pos,
                                               Workspace& work) {
    const int x = kSearchBlock * pos.x;
    const int y = kSearchBlock * pos.y;
    const Displacement chained = chain(frames, offset, 2 * x + 8, 2 * y + 8);
    if (offset == -1) return chained;
    simt::sync_warp();
    const Match match =
        search(SearchBlock(frames.pyramid(0).half, x, y), frames.pyramid(offset).half, x, y, work.windows,
               [&](int) { return Displacement::of(chained.x / 2, chained.y / 2); });
    return Displacement::of(2 * match.vector.x, 2 * match.vector.y);
  }

  VPIPE_DEVICE void run(const BAdaptJob& job, int block, Shared& shared) const {
    const int task = block * kWarpsPerBlock + uniform_warp();
    const int index = task / job.samples;
    const int sample = task % job.samples;
    if (index >= Pairing::count(job.spans)) return;
    const Pairing trial = Pairing::of(index, job.spans);
    const FrameRing frames = job.frames.from(trial.frame);
    const MbPosition pos = position_of(job, sample);
    const int own_offset = half_warp() == 0 ? trial.offsets[0] : trial.offsets[1];
    Displacement centre{};
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      const Displacement found = find_centre(frames, shuffle(own_offset, 16 * half), pos, shared[warp()]);
      if (half == half_warp()) centre = found;
    }
    const Block source = BlockPlace(lane() % 16).load(frames.source(0), pos);
    const Block prediction =
        shared[warp()].aligner.run(source, frames.source(own_offset).luma, pos, centre).prediction;
    const int qp = job.qp + (trial.frame == 0 ? kBAdaptAnchorQpOffset : kBAdaptBQpOffset);
    const CostModel model(clamp(qp, 0, kMaxQp), 256);
    const int mix_q6 = trial.frame == 0 ? 0 : later_weight_q6(trial.offsets[0], trial.offsets[1]);
    const MatchCosts costs = price_match(source, prediction, mix_q6, frames.source(0).luma, pos, model);
    const auto bits_q2 = [&](int inter) {
      return 4 * minimum(minimum(inter, (costs.intra >> 4) * (kBAdaptIntraShare >> 4)), 1 << 28) /
             model.price(4);
    };
    if (lane() != 0) return;
    BAdaptCosts& out = job.each[sample];
    if (trial.frame != 0) out.middle[trial.offsets[1] - trial.offsets[0] - 1] = bits_q2(costs.least_inter());
#pragma unroll
    for (int i = 0; i < 2 && trial.frame == 0; ++i)
      out.last[-trial.offsets[i] - 1] = bits_q2(costs.single[i]);
  }
};

/// A warp averages one of the costs over the sample.
struct AverageBAdaptCosts {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const BAdaptJob& job) { return divide_up(2 * job.spans * 32, kThreads); }

  VPIPE_DEVICE void run(const BAdaptJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads / 32 + warp();
    const int span = index / 2 + 1;
    const bool middle = index % 2 != 0;
    if (span > job.spans || (middle && span == 1)) return;
    const auto cost = [&](BAdaptCosts& costs) -> int& {
      return (middle ? costs.middle : costs.last)[span - 1];
    };
    int sum = 0;
#pragma unroll 4
    for (int i = lane(); i < job.samples; i += 32) sum += minimum(cost(job.each[i]), 1 << 16);
    sum = simt::group_sum<32>(sum);
    if (lane() == 0) cost(*job.mean) = 16 * sum / job.samples;
  }
};

}  // namespace

void estimate_b_adapt_costs(const Launch<BAdaptJob>& frames) {
  launch(EstimateBAdaptCosts{}, &StageTimes::cost_us, frames);
  launch(AverageBAdaptCosts{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
