#pragma once
// Reads and writes the samples of a picture of any depth, so that one kernel serves them all.

#include "gpu/hevc/common/picture_job.hpp"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu::hevc {

struct alignas(8) DeepWord {
  Word low;
  Word high;
};

VPIPE_DEVICE Word pack_halves(int low, int high) {
  return simt::permute(low, high, 0x5410);
}

// These take four samples, which must be aligned.

VPIPE_DEVICE void load_four(const Sample* from, int* values) {
  const Word word = word_at(from);
#pragma unroll
  for (int i = 0; i < 4; ++i) values[i] = sample_of(word, i);
}

VPIPE_DEVICE void load_four(const DeepSample* from, int* values) {
  const DeepWord word = *reinterpret_cast<const DeepWord*>(from);
#pragma unroll
  for (int i = 0; i < 4; ++i)
    values[i] = static_cast<int>((i < 2 ? word.low : word.high) >> 16 * (i % 2) & 0xffff);
}

VPIPE_DEVICE void store_four(const int* values, Sample* to) {
  word_at(to) = make_word([&](int i) { return values[i]; });
}

VPIPE_DEVICE void store_four(const int* values, DeepSample* to) {
  *reinterpret_cast<DeepWord*>(to) = {pack_halves(values[0], values[1]), pack_halves(values[2], values[3])};
}

/// A 4x4 block of samples or of their differences, in raster order.
using Samples = int[16];

/// One plane of a picture. Its positions are in its own samples.
class PlaneView {
 public:
  VPIPE_DEVICE PlaneView(const PictureJob& job, Planes planes, int plane)
      : width(job.grid.width >> (plane == 0 ? 0 : 1)),
        height(job.grid.height >> (plane == 0 ? 0 : 1)),
        data_(simt::global(static_cast<Sample*>(planes.data))),
        first_(plane == 0 ? 0 : (3 + plane) * width * height),
        deep_(job.deep()) {}

  VPIPE_DEVICE int at(int x, int y) const {
    return deep_ ? *address<DeepSample>(x, y) : *address<Sample>(x, y);
  }

  VPIPE_DEVICE void load_row(int x, int y, int* values) const {
    deep_ ? load_four(address<DeepSample>(x, y), values) : load_four(address<Sample>(x, y), values);
  }

  VPIPE_DEVICE void store_row(int x, int y, const int* values) const {
    deep_ ? store_four(values, address<DeepSample>(x, y)) : store_four(values, address<Sample>(x, y));
  }

  VPIPE_DEVICE void load(Point at, Samples& block) const {
    if (deep_) {
#pragma unroll
      for (int y = 0; y < 4; ++y) load_four(address<DeepSample>(at.x, at.y + y), block + 4 * y);
    } else {
#pragma unroll
      for (int y = 0; y < 4; ++y) load_four(address<Sample>(at.x, at.y + y), block + 4 * y);
    }
  }

  VPIPE_DEVICE void store(Point at, const Samples& block) const {
#pragma unroll
    for (int y = 0; y < 4; ++y) store_row(at.x, at.y + y, block + 4 * y);
  }

  int width;
  int height;

 private:
  template <class T>
  VPIPE_DEVICE T* address(int x, int y) const {
    return reinterpret_cast<T*>(data_) + (first_ + y * width + x);
  }

  Sample* data_;
  int first_;
  bool deep_;
};

constexpr int clip_to_depth(int value, int bit_depth) {
  return clamp(value, 0, (1 << bit_depth) - 1);
}

/// About what a block of differences takes in a lossless picture.
VPIPE_DEVICE BitsQ4 lossless_bits(const Samples& differences) {
  int half_doublings = 0;
#pragma unroll
  for (const int difference : differences) half_doublings += highest_bit(6 * difference * difference + 1);
  return half_doublings == 0 ? 0 : kLosslessBlockBits + kLosslessHalfDoublingBits * half_doublings;
}

/// Where a 4x4 block of a quadrant lies in its plane.
struct BlockSite {
  int block;
  int plane;
  Point at;

  constexpr BlockSite(Point quadrant, int number)
      : block(number),
        plane(block < kQuadrantLumaBlocks ? 0 : block / 16 - 3),
        at(plane == 0 ? quadrant.part(block, 2)
                      : Point{quadrant.x >> 1, quadrant.y >> 1}.part(block % 16, 2)) {}
};

// Where a warp takes a quadrant, two lanes share a cell. Each has the left or the right half of its luma,
// which is called a strip, and its Cb or its Cr.

VPIPE_DEVICE int lane_cell() {
  return lane() / 2;
}

/// This lane's upper luma block, its lower one, and its chroma block.
VPIPE_DEVICE int lane_block(int index) {
  return index < 2 ? 4 * lane_cell() + 2 * index + lane() % 2
                   : kQuadrantLumaBlocks + 16 * (lane() % 2) + lane_cell();
}

/// How many lanes share a square of that size.
constexpr int lanes_in(int log2_size) {
  return 2 * parts_in(clamp(log2_size, 3, kLog2Quadrant), 3);
}

/// Warp-wide. The sum over this lane's square. The size may differ among lanes, so long as their squares do
/// not overlap.
VPIPE_DEVICE int square_sum(int value, int log2_size) {
  const int in_cell = simt::group_sum<2>(value);
  const int in_macroblock = simt::group_sum<8, 2>(in_cell);
  const int in_quadrant = simt::group_sum<32>(value);
  return log2_size <= 3 ? in_cell : log2_size == 4 ? in_macroblock : in_quadrant;
}

/// Warp-wide. A bit for each cell whose lanes vote, which they must do alike.
VPIPE_DEVICE std::uint32_t cell_ballot(bool vote) {
  std::uint32_t bits = simt::ballot(vote) & 0x55555555;
  bits = (bits | bits >> 1) & 0x33333333;
  bits = (bits | bits >> 2) & 0x0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff;
  return (bits | bits >> 8) & 0xffff;
}

}  // namespace vpipe::gpu::hevc
