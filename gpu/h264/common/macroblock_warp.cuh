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

/// For I_PCM: A.2.1 forbids a sample of 0.
constexpr Word without_zeros(Word samples) {
  return samples | (~(((samples & 0x7f7f7f7f) + 0x7f7f7f7f) | samples) & 0x80808080) >> 7;
}

}  // namespace vpipe::gpu::h264
