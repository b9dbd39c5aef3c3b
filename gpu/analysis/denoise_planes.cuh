#pragma once

// A thread makes four samples.

#include "gpu/analysis/plane_words.cuh"
#include "gpu/preprocess/denoise.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {

struct DenoisePlanes {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  /// Four columns of a plane, as `denoise` reads them.
  struct Source {
    const SamplePlane& plane;
    int x;

    [[nodiscard]] constexpr Source columns(int first) const { return {plane, first}; }
    VPIPE_DEVICE Word row(int y) const { return word_of(plane, x, y); }
  };

  static constexpr int blocks(const DenoiseJob& job) {
    return divide_up(divide_up(job.plane.width, 4) * job.plane.height, kThreads);
  }

  VPIPE_DEVICE void run(const DenoiseJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    const int x = 4 * (index % divide_up(job.plane.width, 4));
    const int y = index / divide_up(job.plane.width, 4);
    if (y >= job.plane.height) return;
    const Source from{job.plane, x};
    const Word samples = strength == 0 ? from.row(y) : denoise(from, x, y, denoise_threshold(strength));
    for (int i = 0; i < minimum(4, job.plane.width - x); ++i)
      row_of(job.filtered, y)[x + i] = sample_of(samples, i);
  }

  int strength;
};

}  // namespace vpipe::gpu
