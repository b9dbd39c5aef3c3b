#pragma once

#include "gpu/warp/deep_samples.cuh"
#include "src/image/block_costs.hpp"

namespace vpipe::gpu {

/// Denoises the four samples from (x, y) on. `from.columns(x).row(y)` must give them unfiltered.
template <class Source>
VPIPE_DEVICE auto denoise(const Source& from, int x, int y, int threshold) {
  static_assert(kDenoiseRadius == 2, "two words hold the windows of four samples");
  using Samples = decltype(from.columns(x).row(y));
  const Samples centres = from.columns(x).row(y);
  int sums[4] = {};
  int weights[4] = {};
  for (int row = y - kDenoiseRadius; row <= y + kDenoiseRadius; ++row) {
    const Samples words[2] = {from.columns(x - kDenoiseRadius).row(row),
                              from.columns(x + kDenoiseRadius).row(row)};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int column = i; column <= i + 2 * kDenoiseRadius; ++column) {
        const int sample = sample_of(words[column / 4], column % 4);
        const int weight = maximum(threshold - absolute(sample - sample_of(centres, i)), 0);
        sums[i] += weight * sample;
        weights[i] += weight;
      }
    }
  }
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the centre's own weight is the threshold.
  return make_four<Samples>([&](int i) { return (sums[i] + weights[i] / 2) / weights[i]; });
}

}  // namespace vpipe::gpu
