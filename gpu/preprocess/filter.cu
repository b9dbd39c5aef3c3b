// Pads a picture to whole macroblocks, and denoises it. A thread makes runs of eight samples.

#include "gpu/preprocess/denoise.cuh"
#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

struct Visible {
  Image image;
  int width;
  int height;

  VPIPE_DEVICE ClampedColumns columns(int x) const { return {image, x, width, height}; }
};

struct Filter {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  static constexpr int kRun = 8;
  static constexpr int kRunsEach = 4;
  using Shared = NoSharedMemory;

  static constexpr int runs(const AnalysisJob& job) {
    return static_cast<int>(job.size.picture_bytes() / kRun);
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
  static constexpr int plane_at(const AnalysisJob& job, int byte) {
    const int chroma_bytes = 64 * job.size.macroblocks();
    return byte < 4 * chroma_bytes ? 0 : byte < 5 * chroma_bytes ? 1 : 2;
  }
  static constexpr int blocks(const AnalysisJob& job) { return divide_up(runs(job), kThreads * kRunsEach); }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& /*shared*/) const {
    const int first = block * kThreads * kRunsEach + simt::thread();
    if (only_copies(job, block)) return copy(job, first);
#pragma unroll 1
    for (int i = 0; i < kRunsEach && first + i * kThreads < runs(job); ++i)
      make_run(job, first + i * kThreads);
  }

  static VPIPE_DEVICE void copy(const AnalysisJob& job, int first) {
    const int plane = plane_at(job, kRun * first);
    const auto* from = reinterpret_cast<const std::uint64_t*>(job.input.plane(plane).data +
                                                              (kRun * first - start_of(job, plane)));
    auto* to = reinterpret_cast<std::uint64_t*>(job.source.luma.data) + first;
    std::uint64_t samples[kRunsEach];
#pragma unroll
    for (int i = 0; i < kRunsEach; ++i) samples[i] = from[i * kThreads];
#pragma unroll
    for (int i = 0; i < kRunsEach; ++i) to[i * kThreads] = samples[i];
  }

  static VPIPE_DEVICE void make_run(const AnalysisJob& job, int index) {
    const int plane = plane_at(job, kRun * index);
    const int shift = plane == 0 ? 0 : kChromaShift;
    const Visible from{job.input.plane(plane), job.size.width >> shift, job.size.height >> shift};
    const int offset = kRun * index - start_of(job, plane);
    const int y = offset / from.image.width;
    const int first = offset - y * from.image.width;
    if (job.denoise == 0 && y < from.height && first + kRun <= from.width) {
      word_at<std::uint64_t>(job.source.luma.data + kRun * index) =
          word_at<std::uint64_t>(from.image.data + offset);
      return;
    }
    for (int x = first; x < first + kRun; x += 4) {
      word_at(job.source.plane(plane).at(x, y)) =
          job.denoise == 0 ? from.columns(x).row(y) : denoise(from, x, y, denoise_threshold(job.denoise));
    }
  }
};

}  // namespace

void filter(const Launch<AnalysisJob>& frames) {
  launch(Filter{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
