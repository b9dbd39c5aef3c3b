#pragma once

// Eight lanes take a block, and each of them every eighth row.

#include "gpu/analysis/launch_jobs.cuh"
#include "gpu/analysis/plane_words.cuh"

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
    int sum = 0;
    int squares = 0;
    int from_above = 0;
    int from_left = 0;
    for (int y = y0 + simt::thread() % kTeam; y < y0 + side; y += kTeam) {
      const Word left = repeat(row_of(plane, minimum(y, plane.height - 1))[maximum(x0 - 1, 0)]);
      for (int x = x0; x < x0 + side; x += 4) {
        const Word own = word_of(plane, x, y);
        sum = add_samples(own, sum);
        squares = simt::add_squared_error(own, 0, squares);
        from_above = simt::add_squared_error(own, word_of(plane, x, y0 - 1), from_above);
        from_left = simt::add_squared_error(own, left, from_left);
      }
    }
    sum = simt::group_sum<kTeam>(sum);
    from_above = simt::group_sum<kTeam>(from_above);
    from_left = simt::group_sum<kTeam>(from_left);
    const int mean = (sum + side * side / 2) / (side * side);
    int cost = simt::group_sum<kTeam>(squares) - 2 * mean * sum + side * side * mean * mean;
    if (y0 > 0) cost = minimum(cost, from_above);
    if (x0 > 0) cost = minimum(cost, from_left);
    if (own_index == index && simt::thread() % kTeam == 0) job.costs.data[index] = cost;
  }

  int side;
};

}  // namespace vpipe::gpu
