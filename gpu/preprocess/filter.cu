// Pads a picture to whole macroblocks, and denoises it. A deep picture gets its 8-bit copy too. A thread
// makes runs of eight samples.

#include "gpu/preprocess/denoise.cuh"
#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/deep_samples.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kRun = 8;

/// How the filter reads and writes samples of one type. It stores them by their index in the source picture.
template <class T>
struct FilterSamples;

template <>
struct FilterSamples<Sample> {
  using Run = std::uint64_t;

  struct Visible {
    Image image;
    int width;
    int height;
    int bit_depth;

    VPIPE_DEVICE ClampedColumns columns(int x) const { return {image, x, width, height}; }
  };

  template <class Samples>
  static VPIPE_DEVICE void store(const AnalysisJob& job, int index, Samples samples) {
    word_at<Samples>(job.source.luma.data + index) = samples;
  }
};

/// A frame that needed no conversion may have anything in the bits above its samples.
template <>
struct FilterSamples<DeepSample> {
  struct alignas(16) Run {
    DeepFour halves[2];
  };

  struct Columns {
    DeepColumns<4> samples;
    int bit_depth;

    VPIPE_DEVICE DeepFour row(int y) const {
      return masked(make_four<DeepFour>([&](int i) { return samples.at(i, y); }), bit_depth);
    }
  };

  struct Visible {
    DeepImage image;
    int width;
    int height;
    int bit_depth;

    VPIPE_DEVICE Columns columns(int x) const { return {{image, x, width, height}, bit_depth}; }
  };

  static VPIPE_DEVICE void store(const AnalysisJob& job, int index, DeepFour four) {
    four_at(job.deep_source.luma.data + index) = four;
    word_at(job.source.luma.data + index) = narrowed(four, job.input.extra_bits());
  }

  static VPIPE_DEVICE void store(const AnalysisJob& job, int index, Run run) {
    const DeepFour first = masked(run.halves[0], job.input.bit_depth);
    const DeepFour second = masked(run.halves[1], job.input.bit_depth);
    const int extra_bits = job.input.extra_bits();
    *reinterpret_cast<Run*>(job.deep_source.luma.data + index) = {{first, second}};
    word_at<std::uint64_t>(job.source.luma.data + index) =
        std::uint64_t{narrowed(second, extra_bits)} << 32 | narrowed(first, extra_bits);
  }
};

template <class T>
struct Filter {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  static constexpr int kRunsEach = 4;
  using Shared = NoSharedMemory;
  using Samples = FilterSamples<T>;
  using Run = typename Samples::Run;

  static constexpr int runs(const AnalysisJob& job) {
    return static_cast<int>(job.size.picture_samples() / kRun);
  }
  /// Most pictures are whole macroblocks wide and not denoised, so that all but a few rows are only copied.
  static constexpr bool only_copies(const AnalysisJob& job, int block) {
    const int first = block * kThreads * kRunsEach * kRun;
    const int plane = plane_at(job, first);
    const int end = start_of(job, plane) + (job.size.width * job.size.height >> (plane == 0 ? 0 : 2));
    return job.denoise == 0 && job.size.width % 16 == 0 && first + kThreads * kRunsEach * kRun <= end;
  }
  /// Where a plane starts in the source picture. The input's planes may have fewer rows.
  static constexpr int start_of(const AnalysisJob& job, int plane) {
    return static_cast<int>(job.source.plane(plane).data - job.source.luma.data);
  }
  static constexpr int plane_at(const AnalysisJob& job, int sample) {
    const int chroma_samples = 64 * job.size.macroblocks();
    return sample < 4 * chroma_samples ? 0 : sample < 5 * chroma_samples ? 1 : 2;
  }
  static constexpr int blocks(const AnalysisJob& job) {
    return job.input.holds<T>() ? divide_up(runs(job), kThreads * kRunsEach) : 0;
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& /*shared*/) const {
    const int first = block * kThreads * kRunsEach + simt::thread();
    if (only_copies(job, block)) return copy(job, first);
#pragma unroll 1
    for (int i = 0; i < kRunsEach && first + i * kThreads < runs(job); ++i)
      make_run(job, first + i * kThreads);
  }

  static VPIPE_DEVICE void copy(const AnalysisJob& job, int first) {
    const int plane = plane_at(job, kRun * first);
    const auto* from = reinterpret_cast<const Run*>(job.input.as<T>().plane(plane).data +
                                                    (kRun * first - start_of(job, plane)));
    Run samples[kRunsEach];
#pragma unroll
    for (int i = 0; i < kRunsEach; ++i) samples[i] = from[i * kThreads];
#pragma unroll
    for (int i = 0; i < kRunsEach; ++i) Samples::store(job, kRun * first + i * kRun * kThreads, samples[i]);
  }

  static VPIPE_DEVICE void make_run(const AnalysisJob& job, int index) {
    const int plane = plane_at(job, kRun * index);
    const int shift = plane == 0 ? 0 : kChromaShift;
    const typename Samples::Visible from{job.input.as<T>().plane(plane), job.size.width >> shift,
                                         job.size.height >> shift, job.input.bit_depth};
    const int offset = kRun * index - start_of(job, plane);
    const int y = offset / from.image.width;
    const int first = offset - y * from.image.width;
    if (job.denoise == 0 && y < from.height && first + kRun <= from.width)
      return Samples::store(job, kRun * index, *reinterpret_cast<const Run*>(from.image.data + offset));
    const int threshold = denoise_threshold(job.denoise) << (sizeof(T) > 1 ? job.input.extra_bits() : 0);
    for (int x = first; x < first + kRun; x += 4) {
      Samples::store(job, kRun * index + x - first,
                     job.denoise == 0 ? from.columns(x).row(y) : denoise(from, x, y, threshold));
    }
  }
};

}  // namespace

void filter(const Launch<AnalysisJob>& frames) {
  launch(Filter<Sample>{}, &StageTimes::filter_us, frames);
  launch(Filter<DeepSample>{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
