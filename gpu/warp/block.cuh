#pragma once

// A warp takes a macroblock, and its lanes take the 4x4 blocks.

#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

inline constexpr int kWarpsPerBlock = 4;

/// A macroblock's place in the picture.
struct MbPosition {
  int x;
  int y;
  int index;
  bool has_top;  ///< Whether there is a row above, in the same slice.

  // These two are for a codec's job, which has a `size` and a `slicing`.
  template <class Job>
  static constexpr MbPosition at(int x, int y, const Job& job) {
    return {x, y, y * job.size.mb_width + x, job.slicing.continues(y)};
  }
  template <class Job>
  static constexpr MbPosition at(int index, const Job& job) {
    const int y = job.size.row_of(index);
    return {index - y * job.size.mb_width, y, index, job.slicing.continues(y)};
  }
  /// For work that knows no slices.
  static constexpr MbPosition at(int index, const Geometry& size) {
    const int y = size.row_of(index);
    return {index - y * size.mb_width, y, index, y > 0};
  }
};

// The luma blocks go in Z order. These convert between a block's number and its column and row.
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

/// Rows of four samples.
template <int kCount>
struct Rows {
  Word rows[kCount];
};

using Block = Rows<4>;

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

  VPIPE_DEVICE Sample* row(const Yuv& picture, const MbPosition& pos, int i) const {
    const Image image = picture.plane(plane);
    return simt::global(image.at(macroblock_side() * pos.x + x, macroblock_side() * pos.y + y)) +
           std::ptrdiff_t{i} * image.width;
  }

  VPIPE_DEVICE Block load(const Yuv& picture, const MbPosition& pos) const {
    Block block;
#pragma unroll
    for (int i = 0; i < 4; ++i) block.rows[i] = word_at(row(picture, pos, i));
    return block;
  }

  VPIPE_DEVICE void store(const Block& block, const Yuv& picture, const MbPosition& pos) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) word_at(row(picture, pos, i)) = block.rows[i];
  }
};

}  // namespace vpipe::gpu
