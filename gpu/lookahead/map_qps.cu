// Each macroblock's QP: lower where other pictures inherit its error, and where a smooth area would show it.

#include "gpu/lookahead/aligner.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/lookahead/tuning.hpp"
#include "gpu/runtime/kernel.cuh"
#include "src/base/fixed_point.hpp"
#include "src/plan/qp_offset.hpp"

namespace vpipe::gpu {
namespace {

/// How many times the macroblock's error is seen, in 256ths. An anchor's is followed through the later
/// anchors.
VPIPE_DEVICE int mb_tree_weight(const PrepareJob& job, const MbPosition& pos) {
  constexpr int kMost = 1 << 18;
  const FrameRing& frames = job.frames;
  int x = 64 * pos.x + 32;  // in quarter samples
  int y = 64 * pos.y + 32;
  int weight = 0;
  int share = 1 << 12;  // Of the error that has come this far.
  const auto add = [&](int seen) {
    weight = minimum(weight + ((minimum(seen, 1 << 16) * share + 2048) >> 12), kMost);
  };
  for (int offset = 0;;) {
    const PropagateCost& propagated =
        frames.propagate_costs(offset)[macroblock_at(frames.size, x >> 2, y >> 2)];
    add(256 + propagated.from_before);
    // Past the last anchor, the sums may still be growing.
    if (job.anchor && job.later_anchors >> offset == 0) break;
    add(propagated.from_after);
    share = minimum(share * minimum(propagated.carried, 1 << 12) >> 8, 1 << 14);
    if (!job.anchor || share == 0) break;
    offset += 1 + lowest_bit(static_cast<std::uint32_t>(job.later_anchors >> offset));
    const MotionVector back =
        frames.look_ahead_blocks(offset)[macroblock_at(frames.size, x >> 2, y >> 2)].whole[0];
    x -= back.x();
    y -= back.y();
  }
  return weight;
}

/// Of a macroblock's four quadrants of luma.
struct Moments {
  int sums[4] = {};
  int squares[4] = {};

  /// In 64ths.
  VPIPE_DEVICE int variance(int quadrant) const {
    return squares[quadrant] - (sums[quadrant] * sums[quadrant] >> 6);
  }
};

VPIPE_DEVICE Moments moments_of(const Image& luma, const MbPosition& pos) {
  Moments moments;
  auto& [sums, squares] = moments;
#pragma unroll
  for (int y = 0; y < 16; ++y) {
    const auto row = word_at<Words4>(luma.at(16 * pos.x, 16 * pos.y + y));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int quadrant = y / 8 * 2 + i / 2;
      sums[quadrant] = add_samples(row.word[i], sums[quadrant]);
      squares[quadrant] = simt::add_squared_error(row.word[i], 0, squares[quadrant]);
    }
  }
  return moments;
}

/// log2 of the harmonic mean of the quadrants' variances, in 256ths: the smoothest shows the error.
VPIPE_DEVICE int activity_of(const Moments& moments) {
  int inverses = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) inverses += (1 << 28) / (moments.variance(i) + 64 * kAqFloorVariance);
  return 256 * 24 - log2_in_256ths(inverses);
}

/// How much a step of one code would show as a band, in 256ths: it does where all is smooth and dark.
VPIPE_DEVICE int banding_of(const Moments& moments) {
  int roughest = 0;
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    roughest = maximum(roughest, moments.variance(i));
    sum += moments.sums[i];
  }
  const auto fading = [](int value, int start, int end) {
    return clamp(256 * (end - value) / (end - start), 0, 256);
  };
  return fading(minimum(roughest, kRoughVariance64ths), kSmoothVariance64ths, kRoughVariance64ths) *
             fading(sum >> 8, kDarkLuma, kBrightLuma) >>
         8;
}

struct MapQps {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PrepareJob& job) {
    return job.qps_q8 == nullptr ? 0 : divide_up(job.frames.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const PrepareJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= job.frames.size.macroblocks()) return;
    const MbPosition pos = MbPosition::at(index, job.frames.size);
    int qp = job.qp;
    if (job.mb_tree_strength != 0)
      qp -= job.mb_tree_strength * (log2_in_256ths(mb_tree_weight(job, pos)) - 256 * 8) >> 8;
    if (job.aq_strength != 0) {
      const Moments moments = moments_of(job.frames.source(0).luma, pos);
      qp += job.aq_strength * (activity_of(moments) - log2_in_256ths(kAqNeutralVariance)) >> 8;
      qp -= job.banding_qps * banding_of(moments);
    }
    if (job.refresh.settles(pos.y, job.frames.size.mb_height)) qp += job.refresh.qp_offset;
    if (job.offsets != nullptr) qp += qp_offset_of(job.offsets[index]);
    job.qps_q8[index] = static_cast<std::int16_t>(minimum(qp, INT16_MAX));
  }
};

}  // namespace

void map_qps(const Launch<PrepareJob>& pictures) {
  launch(MapQps{}, &StageTimes::cost_us, pictures);
}

}  // namespace vpipe::gpu
