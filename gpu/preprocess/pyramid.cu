// Halves the luma twice. A thread takes 16x4 samples.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

/// Averages two rows of eight samples into one row of four.
VPIPE_DEVICE Word halve(const Word* upper, const Word* lower) {
  return make_word([&](int i) {
    const Word pair = i % 2 == 0 ? 0x00000101 : 0x01010000;
    return simt::add_products(upper[i / 2], pair, simt::add_products(lower[i / 2], pair, 2)) / 4;
  });
}

struct BuildPyramid {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const AnalysisJob& job) {
    return divide_up(4 * job.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const AnalysisJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= 4 * job.size.macroblocks()) return;
    const int x = index % job.size.mb_width;
    const int y = index / job.size.mb_width;
    Words4 rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i] = word_at<Words4>(job.source.luma.at(16 * x, 4 * y + i));
    Word half[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int column = i % 2;
      const int row = i / 2;
      half[row][column] = halve(&rows[2 * row].word[2 * column], &rows[2 * row + 1].word[2 * column]);
      word_at(job.pyramid.half.at(8 * x + 4 * column, 2 * y + row)) = half[row][column];
    }
    word_at(job.pyramid.quarter.at(4 * x, y)) = halve(half[0], half[1]);
  }
};

}  // namespace

void build_pyramids(const Launch<AnalysisJob>& frames) {
  launch(BuildPyramid{}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
