// Chooses each macroblock's QP. MB-tree lowers it where other pictures inherit the error, and adaptive
// quantisation lowers it where a smooth area would show the error.

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block.cuh"
#include "src/base/fixed_point.hpp"
#include "src/lookahead/mb_tree.hpp"
#include "src/lookahead/tuning.hpp"
#include "src/plan/qp_offset.hpp"

namespace vpipe::gpu {
namespace {

/// Follows a macroblock through the anchors that were planned after its picture.
VPIPE_DEVICE ShareQ8 weight_of(const PrepareJob& job, const MbPosition& pos) {
  return mb_tree_weight(
      job.frames, pos.x, pos.y, job.anchor,
      [&](int offset) {
        const std::uint64_t later = job.later_anchors >> offset;
        return later == 0 ? 0 : 1 + lowest_bit(static_cast<std::uint32_t>(later));
      },
      job.unseen_anchors);
}

/// The sums of the samples, and of their squares, in each of a macroblock's four quadrants of luma.
struct Moments {
  int sums[4] = {};
  int squares[4] = {};

  VPIPE_DEVICE int variance_q6(int quadrant) const {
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

/// log2 of the harmonic mean of the quadrants' variances. That mean follows the smoothest quadrant, which is
/// where an error shows.
VPIPE_DEVICE int activity_q8(const Moments& moments) {
  int inverses = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) inverses += (1 << 28) / (moments.variance_q6(i) + 64 * kAqFloorVariance);
  return 256 * 24 - log2_in_256ths(inverses);
}

/// The risk that a step of one code shows as a band. It does where the whole macroblock is smooth and dark.
VPIPE_DEVICE ShareQ8 banding_of(const Moments& moments) {
  int roughest = 0;
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    roughest = maximum(roughest, moments.variance_q6(i));
    sum += moments.sums[i];
  }
  const auto fading = [](int value, int start, int end) {
    return clamp(256 * (end - value) / (end - start), 0, 256);
  };
  return fading(minimum(roughest, kRoughVarianceQ6), kSmoothVarianceQ6, kRoughVarianceQ6) *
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
    QpQ8 qp = job.qp;
    if (job.mb_tree_strength != 0) {
      const ShareQ8 weight = weight_of(job, pos);
      qp -= mb_tree_qp_fall(weight, job.mb_tree_strength);
    }
    if (job.aq_strength != 0) {
      const Moments moments = moments_of(job.frames.source(0).luma, pos);
      qp += job.aq_strength * (activity_q8(moments) - log2_in_256ths(kAqNeutralVariance)) >> 8;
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
