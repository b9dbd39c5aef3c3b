#pragma once

// Eight lanes take a macroblock, and each of them a patch of 8x4 luma samples. A warp then works on four
// predictions at once, and finds each address once for twice as many samples as a `Block` has.

#include "gpu/warp/block.cuh"

namespace vpipe::gpu {

inline constexpr int kPatches = 8;

/// The left block's rows, and then the right block's.
using Patch = Rows<8>;

/// The 8x8 quadrant of this lane's patch. An odd lane has its lower half.
VPIPE_DEVICE int patch_quadrant() {
  return lane() / 2 % 4;
}

VPIPE_DEVICE Block block_of(const Patch& patch, bool right) {
  Block block;
#pragma unroll
  for (int i = 0; i < 4; ++i) block.rows[i] = right ? patch.rows[4 + i] : patch.rows[i];
  return block;
}

/// Where this lane's patch lies in the picture.
struct PatchPlace {
  int x;
  int y;

  explicit VPIPE_DEVICE PatchPlace(const MbPosition& pos)
      : x(16 * pos.x + 8 * (patch_quadrant() % 2)),
        y(16 * pos.y + 8 * (patch_quadrant() / 2) + 4 * (lane() % 2)) {}

  VPIPE_DEVICE Patch load(const Image& luma) const {
    Patch patch;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto samples = word_at<std::uint64_t>(row(luma, i));
      patch.rows[i] = static_cast<Word>(samples);
      patch.rows[4 + i] = static_cast<Word>(samples >> 32);
    }
    return patch;
  }

  /// Prefetches the patch of the macroblock to the right.
  VPIPE_DEVICE void prefetch_next(const Image& luma) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) simt::prefetch(row(luma, i) + 16);
  }

  VPIPE_DEVICE void store(const Patch& patch, const Image& luma) const {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      word_at<std::uint64_t>(row(luma, i)) = std::uint64_t{patch.rows[4 + i]} << 32 | patch.rows[i];
  }

 private:
  VPIPE_DEVICE Sample* row(const Image& luma, int i) const {
    return simt::global(luma.at(x, y)) + std::ptrdiff_t{i} * luma.width;
  }
};

}  // namespace vpipe::gpu
