#pragma once

#include "gpu/h264/common/macroblock_warp.cuh"

namespace vpipe::gpu::h264 {

inline constexpr int kPcmBits = kBitDepth * kSamplesPerMacroblock;

/// Word `i` of pcm_sample_luma and pcm_sample_chroma.
VPIPE_DEVICE Word pcm_word(const Yuv& source, const MbPosition& pos, int i) {
  const Word samples =
      i < 64 ? word_at(source.luma.at(16 * pos.x + 4 * (i % 4), 16 * pos.y + i / 4))
             : word_at(source.plane(i / 16 - 3).at(8 * pos.x + 4 * (i % 2), 8 * pos.y + i / 2 % 8));
  return simt::permute(without_zeros(samples), 0, 0x0123);
}

}  // namespace vpipe::gpu::h264
