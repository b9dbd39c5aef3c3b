#pragma once

// A warp takes a macroblock, and its lanes take the 4x4 blocks.

#include "gpu/common/samples.cuh"
#include "gpu/common/warp.cuh"
#include "gpu/h264/picture_job.hpp"

namespace vpipe::gpu {

inline constexpr int kWarpsPerBlock = 4;

/// The common part of kernels that give each macroblock a warp.
struct WarpPerMacroblock {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int blocks(const PictureJob& job) {
    return divide_up(job.size.macroblocks(), kWarpsPerBlock);
  }
};

/// A macroblock's place in the picture.
struct Site {
  int x;
  int y;
  int index;
  bool has_top;  ///< Whether there is a row above, in the same slice.

  static constexpr Site at(int x, int y, const PictureJob& job) {
    return {x, y, y * job.size.mb_width + x, job.slicing.continues(y)};
  }
  static constexpr Site at(int index, const PictureJob& job) {
    const int y = job.size.row_of(index);
    return {index - y * job.size.mb_width, y, index, job.slicing.continues(y)};
  }
  /// For work that knows no slices.
  static constexpr Site at(int index, const Geometry& size) {
    const int y = size.row_of(index);
    return {index - y * size.mb_width, y, index, y > 0};
  }
};

// 6.4.3: luma4x4BlkIdx and a block's column and row.
constexpr int block_column(int block) {
  return (block & 1) | (block >> 1 & 2);
}
constexpr int block_row(int block) {
  return (block >> 1 & 1) | (block >> 2 & 2);
}
constexpr int block_at(int column, int row) {
  return (column & 1) | (row & 1) << 1 | (column & 2) << 1 | (row & 2) << 2;
}

/// The 8x8 quadrant of the luma block that this lane of a half-warp has.
VPIPE_DEVICE int lane_quadrant() {
  return lane() / 4 % 4;
}

/// 4x4 samples.
struct Block {
  Word rows[4];
};

/// Where a block lies in its macroblock. The lanes past the last block repeat the chroma blocks.
struct BlockPlace {
  int plane;
  int x;
  int y;

  explicit constexpr BlockPlace(int block)
      : plane(block < kLumaBlocks ? 0 : 1 + (block >> 2 & 1)),
        x(4 * block_column(block < kLumaBlocks ? block : block & 3)),
        y(4 * block_row(block < kLumaBlocks ? block : block & 3)) {}

  [[nodiscard]] constexpr int macroblock_side() const { return plane == 0 ? 16 : 8; }

  VPIPE_DEVICE std::uint8_t* row(const Yuv& picture, const Site& site, int i) const {
    const Image image = picture.plane(plane);
    return simt::global(image.at(macroblock_side() * site.x + x, macroblock_side() * site.y + y)) +
           std::ptrdiff_t{i} * image.width;
  }

  VPIPE_DEVICE Block load(const Yuv& picture, const Site& site) const {
    Block block;
#pragma unroll
    for (int i = 0; i < 4; ++i) block.rows[i] = word_at(row(picture, site, i));
    return block;
  }

  VPIPE_DEVICE void store(const Block& block, const Yuv& picture, const Site& site) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) word_at(row(picture, site, i)) = block.rows[i];
  }
};

/// For I_PCM: A.2.1 forbids a sample of 0.
constexpr Word without_zeros(Word samples) {
  return samples | (~(((samples & 0x7f7f7f7f) + 0x7f7f7f7f) | samples) & 0x80808080) >> 7;
}

}  // namespace vpipe::gpu
