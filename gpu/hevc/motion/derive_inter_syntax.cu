// Finds how each prediction block's motion is sent, now that all its neighbours have theirs: as a merge
// candidate if any has that motion, or else as differences from the better predictors.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/candidates.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

VPIPE_DEVICE void set_differences(const Candidates& candidates, Cell& cell) {
#pragma unroll 1
  for (int list = 0; list < 2; ++list) {
    const MotionVector vector = cell.motion.lists[list];
    if (!vector.used()) continue;
    Predictor both[2];
    candidates.predictors(list, vector.reference(), both);
    const bool second =
        difference_bits(vector, both[1].x, both[1].y) < difference_bits(vector, both[0].x, both[0].y);
    cell.predictors[list] = second ? 1 : 0;
    // A decoder adds them modulo 2^16.
    cell.differences[list][0] = static_cast<std::int16_t>(vector.x() - (second ? both[1].x : both[0].x));
    cell.differences[list][1] = static_cast<std::int16_t>(vector.y() - (second ? both[1].y : both[0].y));
  }
}

/// A thread takes a cell.
struct DeriveInterSyntax {
  static constexpr int kThreads = 64;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return job.intra() ? 0 : job.grid.ctus(); }

  static VPIPE_DEVICE void run(const PictureJob& job, int ctu, Shared& /*shared*/) {
    const Point at = job.grid.ctu_corner(ctu).part(simt::thread(), kLog2MinCu);
    if (!job.grid.contains(at)) return;
    Cell& cell = job.cell(at);
    const Motion motion = cell.motion;
    const auto block = PredictionBlock::holding(at, cell.log2_size, cell.partition);
    cell.skipped = false;
    if (!motion.exists() || at.x != block.corner().x || at.y != block.corner().y) return;

    const Candidates candidates(job, block);
    Motion list[kMergeCandidates] = {};
    candidates.merge_list(list);
    int index = -1;
#pragma unroll
    for (int i = kMergeCandidates - 1; i >= 0; --i) index = list[i] == motion ? i : index;
    cell.merge_index = static_cast<std::int8_t>(index);
    cell.skipped = index >= 0 && block.partition == Partition::whole && !job.has_levels(at, block.log2_size);
    if (index < 0) set_differences(candidates, cell);
  }
};

}  // namespace

void derive_inter_syntax(const Pictures& pictures) {
  launch(DeriveInterSyntax{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::hevc
