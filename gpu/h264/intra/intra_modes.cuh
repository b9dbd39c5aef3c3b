#pragma once

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/common/tuning.hpp"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

/// The prediction modes of a macroblock's 4x4 blocks while they are chosen, in shared memory.
struct IntraModes {
  int modes[5][5];  ///< It includes the row above and the column to the left, with -1 outside the slice.

  VPIPE_DEVICE int& at(int column, int row) { return modes[row + 1][column + 1]; }

  /// Loads a neighbour's mode. Lanes 0 to 3 have the row above, and lanes 4 to 7 the column to the left.
  static VPIPE_DEVICE int neighbour(const PictureJob& job, const MbPosition& pos) {
    const bool above = lane() / 4 == 0;
    if (above ? !pos.has_top : pos.x == 0) return -1;
    const Macroblock& record = job.macroblocks[pos.index - (above ? job.size.mb_width : 1)];
    return record.intra_modes[above ? block_at(lane() % 4, 3) : block_at(3, lane() % 4)];
  }

  VPIPE_DEVICE void set_neighbour(int mode) {
    if (lane() < 8) (lane() < 4 ? at(lane(), -1) : at(-1, lane() - 4)) = mode;
  }

  VPIPE_DEVICE BitsQ2 bits_q2(int column, int row, int mode) {
    return mode == predicted_intra4x4_mode(at(column - 1, row), at(column, row - 1)) ? kPredictedModeBits
                                                                                     : kOtherModeBits;
  }
};

}  // namespace vpipe::gpu::h264
