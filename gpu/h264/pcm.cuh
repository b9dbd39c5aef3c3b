#pragma once

#include "gpu/h264/site.cuh"

namespace vpipe::gpu {

inline constexpr int kPcmBits = 8 * 384;

/// Word `i` of pcm_sample_luma and pcm_sample_chroma.
VPIPE_DEVICE Word pcm_word(const Yuv& source, const Site& site, int i) {
  const Word samples =
      i < 64 ? word_at(source.luma.at(16 * site.x + 4 * (i % 4), 16 * site.y + i / 4))
             : word_at(source.plane(i / 16 - 3).at(8 * site.x + 4 * (i % 2), 8 * site.y + i / 2 % 8));
  return simt::permute(without_zeros(samples), 0, 0x0123);
}

}  // namespace vpipe::gpu
