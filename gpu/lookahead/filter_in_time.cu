// The motion-compensated temporal filter. It takes from a picture the noise that those which predict from it
// do not share. Half of the warp follows a macroblock back through the frames, and half follows it on.

#include "gpu/lookahead/filter_samples.cuh"
#include "gpu/runtime/kernel.cuh"
#include "src/lookahead/tuning.hpp"

namespace vpipe::gpu {
namespace {

/// How much a neighbouring frame counts in one block. Its weights fall with the square of each difference, so
/// that only what the quantiser would blur anyway is averaged.
struct Trust {
  ShareQ8 strength;
  int limit_q4;    ///< The squared difference that has no weight.
  int extra_bits;  ///< Those of a difference. The limit is in 8-bit codes.
  int inverse = (1 << 24) / limit_q4;

  /// What is left of the limit in a block whose mean squared difference is `error_q4`.
  VPIPE_DEVICE int room_q4(int error_q4) const {
    return limit_q4 - (minimum(error_q4, 1 << 18) * kFilterBlockShare >> 8);
  }

  VPIPE_DEVICE ShareQ8 weight(int room_q4, int difference) const {
    const ShareQ8 share =
        maximum(room_q4 - ((kFilterSampleShare >> 4) * difference * difference >> 2 * extra_bits), 0) *
            inverse >>
        16;
    return strength * share * share >> 16;
  }
};

/// Four samples' weighted means.
template <class T>
struct Means {
  /// The low 12 bits of each add up the weights, and the high bits add up the weighted differences.
  int sums[4];

  VPIPE_DEVICE void add(Four<T> own, Four<T> other, const Trust& trust, int room_q4) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int difference = sample_of(other, i) - sample_of(own, i);
      // Only the coarsest quantisers give any weight to a deep difference that could overflow the high bits.
      const int bounded = sizeof(T) == 1 ? difference : clamp(difference, -127, 127);
      sums[i] += trust.weight(room_q4, difference) * (4096 * bounded + 1);
    }
  }

  /// Warp-wide: adds up the two halves' neighbours. The lower half gets the means of `lower`, and the upper
  /// those of `upper`; `own` are their samples.
  static VPIPE_DEVICE Four<T> finish(const Means& lower, const Means& upper, Four<T> own) {
    const Means kept = select(half_warp() == 0, lower, upper);
    const Means others = shuffle(select(half_warp() == 0, upper, lower), lane() ^ 16);
    return make_four<Four<T>>([&](int i) {
      const int both = kept.sums[i] + others.sums[i];
      const unsigned weight = 256 + (both & 4095);
      const unsigned rounding = weight * (128 - kFilterBias) >> 8;
      return static_cast<int>((sample_of(own, i) * weight + (both >> 12) + rounding) / weight);
    });
  }
};

/// A macroblock that is quantised more finely keeps more of its own detail.
VPIPE_DEVICE int limit_q4(const PrepareJob& job, int index) {
  const QpQ8 rise = job.mb_tree_strength != 0 ? job.qps_q8[index] - job.qp + kUsualMbTreeFall : 0;
  const QpQ8 qp = job.qp + (rise * kFilterQpShare >> 8) + job.shift();
  const int step_q4 = step_in_sixteenths(clamp((qp + 128) >> 8, 0, kMaxQp));
  return clamp((step_q4 * step_q4 >> 4) * kFilterLimitShare >> 8, 1, 1 << 20);
}

template <class T>
struct FilterInTime {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = sizeof(T) == 1 ? 5 : 4;
  using Shared = Aligner[kWarpsPerBlock];

  static constexpr int blocks(const PrepareJob& job) {
    const bool has_depth = job.deep_frames.is_used() == (sizeof(T) > 1);
    return job.filters() && has_depth ? divide_up(job.frames.size.macroblocks(), kWarpsPerBlock) : 0;
  }

  /// A lane has a luma block, and a row of its quadrant in each chroma plane.
  VPIPE_DEVICE void run(const PrepareJob& job, int block, Shared& aligners) const {
    const FrameRing& frames = job.frames;
    const int index = block * kWarpsPerBlock + uniform_warp();
    if (index >= frames.size.macroblocks()) return;
    const MbPosition pos = MbPosition::at(index, frames.size);
    const BlockPlace place(lane() % 16);
    const SamplePlace in_luma{0, 16 * pos.x + place.x, 16 * pos.y + place.y};
    const int chroma_x = 8 * pos.x + 4 * (lane_quadrant() % 2);
    const int chroma_y = 8 * pos.y + 4 * (lane_quadrant() / 2) + lane() % 4;
    const auto in_chroma = [&](int plane) { return SamplePlace{1 + plane, chroma_x, chroma_y}; };
    const TemporalSamples<T> samples{job};
    const BasicYuv<T> own = samples.source(0);
    const typename TemporalSamples<T>::LumaBlock source{
        {in_luma.in(own, 0), in_luma.in(own, 1), in_luma.in(own, 2), in_luma.in(own, 3)}};
    const Four<T> chroma[2] = {in_chroma(0).in(own), in_chroma(1).in(own)};
    Trust trust{job.filter_strength, limit_q4(job, index), samples.extra_bits()};
    Means<T> luma_means[4] = {};
    Means<T> chroma_means[2] = {};
    const int direction = 2 * half_warp() - 1;
    const int reach = job.filter_frames[half_warp()];
    Displacement centre{};
#pragma unroll 1
    for (int distance = 1; distance <= maximum(job.filter_frames[0], job.filter_frames[1]); ++distance) {
      if (distance > reach) trust.strength = 0;
      const int offset = distance > reach ? 0 : direction * distance;
      const BasicYuv<T> other = samples.source(offset);
      const Image narrow_luma = frames.source(offset).luma;
      if (distance <= reach) {
        const Displacement moved = step_in_time(frames, direction * (distance - 1), direction,
                                                16 * pos.x + 8 + centre.x, 16 * pos.y + 8 + centre.y);
        centre = Displacement::of(centre.x + moved.x, centre.y + moved.y);
      }
      const Alignment aligned = aligners[warp()].run(samples.narrow(source), narrow_luma, pos, centre);
      centre = Displacement::of((aligned.whole.x() + 2) >> 2, (aligned.whole.y() + 2) >> 2);
      const auto prediction = samples.moved_luma(other, in_luma, aligned);
      const int room_q4 = trust.room_q4(simt::group_sum<4>(samples.error_cost(source, prediction)) >> 6);
#pragma unroll
      for (int i = 0; i < 4; ++i) luma_means[i].add(source.rows[i], prediction.rows[i], trust, room_q4);
#pragma unroll
      for (int i = 0; i < 2; ++i)
        chroma_means[i].add(chroma[i], samples.moved_chroma(other, in_chroma(i), aligned.quadrant), trust,
                            room_q4);
      trust.strength = trust.strength * kFilterDecay >> 8;
    }
    const auto halves = [](Four<T> lower, Four<T> upper) { return select(half_warp() == 0, lower, upper); };
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      samples.store(
          in_luma, i + half_warp(),
          Means<T>::finish(luma_means[i], luma_means[i + 1], halves(source.rows[i], source.rows[i + 1])));
    }
    samples.store(in_chroma(half_warp()), 0,
                  Means<T>::finish(chroma_means[0], chroma_means[1], halves(chroma[0], chroma[1])));
  }
};

}  // namespace

void filter_in_time(const Launch<PrepareJob>& pictures) {
  launch(FilterInTime<Sample>{}, &StageTimes::filter_us, pictures);
  launch(FilterInTime<DeepSample>{}, &StageTimes::filter_us, pictures);
}

}  // namespace vpipe::gpu
