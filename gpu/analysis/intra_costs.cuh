#pragma once

// Eight lanes share a block, and each of them takes every eighth row.

#include "gpu/analysis/plane_words.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_errors.cuh"

namespace vpipe::gpu {

struct IntraCosts {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  static constexpr int kTeam = 8;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const IntraJob& job) const {
    return divide_up(blocks_of(job.plane, side), kThreads / kTeam);
  }

  VPIPE_DEVICE void run(const IntraJob& job, int block, Shared& /*shared*/) const {
    const SamplePlane& plane = job.plane;
    // Spare lanes repeat the last block, since the sums are warp-wide.
    const int own_index = block * (kThreads / kTeam) + simt::thread() / kTeam;
    const int index = minimum(own_index, blocks_of(plane, side) - 1);
    const int x0 = side * (index % divide_up(plane.width, side));
    const int y0 = side * (index / divide_up(plane.width, side));
    IntraErrors errors;
    for (int y = y0 + simt::thread() % kTeam; y < y0 + side; y += kTeam) {
      const int left = row_of(plane, minimum(y, plane.height - 1))[maximum(x0 - 1, 0)];
      for (int x = x0; x < x0 + side; x += 4)
        errors.add(word_of(plane, x, y), word_of(plane, x, y0 - 1), left);
    }
    const auto total = [](int value) { return simt::group_sum<kTeam>(value); };
    const int cost = errors.least(total, side * side, y0 > 0, x0 > 0);
    if (own_index == index && simt::thread() % kTeam == 0) job.costs.data[index] = cost;
  }

  int side;
};

}  // namespace vpipe::gpu
