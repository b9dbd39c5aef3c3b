#pragma once

#include "gpu/h264/common/picture_job.hpp"
#include "gpu/warp/block.cuh"

namespace vpipe::gpu::h264 {

/// The common part of kernels that give each macroblock a warp.
struct WarpPerMacroblock {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int blocks(const PictureJob& job) {
    return divide_up(job.size.macroblocks(), kWarpsPerBlock);
  }
};

/// Raises samples of 0 to 1, because A.2.1 forbids them in I_PCM.
constexpr Word without_zeros(Word samples) {
  return samples | (~(((samples & 0x7f7f7f7f) + 0x7f7f7f7f) | samples) & 0x80808080) >> 7;
}

}  // namespace vpipe::gpu::h264
