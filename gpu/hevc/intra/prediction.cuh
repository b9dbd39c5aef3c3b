#pragma once
// Intra prediction (8.4.4.2). A lane predicts 4x4 samples of a block from the block's edge in shared memory.

#include "gpu/hevc/common/intra_modes.hpp"
#include "gpu/hevc/common/samples.cuh"
#include "gpu/hevc/common/tables.cuh"

namespace vpipe::gpu::hevc {

/// A block in one plane. Its corner is in luma samples, and its size in its own.
struct IntraBlock {
  int plane;
  Point corner;
};

/// The edges of some blocks of one size. An edge runs from the bottom of the column at the left, through the
/// corner, to the end of the row above. Its DC value follows it, and then its smoothed copy if it has one.
struct Edges {
  /// The steepest modes read one sample past an edge, and give it no weight.
  std::int16_t samples[1 + kQuadrantLumaBlocks * 18];

  static constexpr bool is_smoothed(int log2_size, bool chroma) { return log2_size > 2 && !chroma; }
  static constexpr int length(int log2_size) { return (4 << log2_size) + 2; }

  /// The index of a block's corner sample.
  static constexpr int centre(int block, int log2_size, bool chroma) {
    return 1 + block * length(log2_size) * (is_smoothed(log2_size, chroma) ? 2 : 1) + (2 << log2_size);
  }

  /// Warp-wide. `locate(i)` gives block i, of 2^`log2_count`.
  template <class Locate>
  VPIPE_DEVICE void load(const PictureJob& job, Planes picture, int log2_size, bool chroma, int log2_count,
                         Locate locate) {
    const int log2_lanes = maximum(5 - log2_count, 0);
    const int first = lane() & ((1 << log2_lanes) - 1);
    simt::sync_warp();
#pragma unroll 1
    for (int block = lane() >> log2_lanes; block < 1 << log2_count; block += 32)
      gather(job, picture, locate(block), log2_size, first, 1 << log2_lanes,
             samples + centre(block, log2_size, chroma));
    simt::sync_warp();
#pragma unroll 1
    for (int block = lane() >> log2_lanes; block < 1 << log2_count; block += 32) {
      std::int16_t* edge = samples + centre(block, log2_size, chroma);
      if (first == 0) edge[(2 << log2_size) + 1] = mean(edge, log2_size);
      if (is_smoothed(log2_size, chroma)) smooth(edge, log2_size, job.bit_depth, first, 1 << log2_lanes);
    }
    simt::sync_warp();
  }

 private:
  /// 8.4.4.2.2. The samples that exist form one run, whose ends stand in for the others.
  static VPIPE_DEVICE void gather(const PictureJob& job, Planes picture, IntraBlock block, int log2_size,
                                  int first, int stride, std::int16_t* edge) {
    const int shift = block.plane == 0 ? 0 : 1;
    const int side = 1 << log2_size << shift;
    const Point at = block.corner;
    if (!job.grid.contains(at)) return;
    const int below = Point{at.x - 1, at.y + side}.precedes(at) ? side : 0;
    const int beyond = Point{at.x + side, at.y - 1}.precedes(at) ? side : 0;
    const int low = at.x == 0 ? 1 : -(minimum(side + below, job.grid.height - at.y) >> shift);
    const int high = at.y == 0 ? -1 : minimum(side + beyond, job.grid.width - at.x) >> shift;
    const PlaneView plane(job, picture, block.plane);
#pragma unroll 4
    for (int i = first - (2 << log2_size); i <= 2 << log2_size; i += stride) {
      const int k = clamp(i, low, high);
      edge[i] = static_cast<std::int16_t>(
          low > high ? 1 << (job.bit_depth - 1)
                     : plane.at((at.x >> shift) + maximum(k, 0) - 1, (at.y >> shift) + maximum(-k, 0) - 1));
    }
  }

  static VPIPE_DEVICE std::int16_t mean(const std::int16_t* edge, int log2_size) {
    int sum = 1 << log2_size;
#pragma unroll 4
    for (int i = 1; i <= 1 << log2_size; ++i) sum += edge[i] + edge[-i];
    return static_cast<std::int16_t>(sum >> (log2_size + 1));
  }

  /// 8.4.4.2.3
  static VPIPE_DEVICE void smooth(std::int16_t* edge, int log2_size, int bit_depth, int first, int stride) {
    const int end = 2 << log2_size;
    const auto is_straight = [&](int sign) {
      return absolute(edge[0] + edge[sign * end] - 2 * edge[sign * end / 2]) < 1 << (bit_depth - 5);
    };
    const bool is_strong = log2_size == 5 && is_straight(1) && is_straight(-1);
    for (int i = first - end; i <= end; i += stride) {
      const int along = absolute(i);
      edge[length(log2_size) + i] = static_cast<std::int16_t>(
          along == end ? edge[i]
          : is_strong  ? ((64 - along) * edge[0] + along * edge[i < 0 ? -end : end] + 32) >> 6
                       : (edge[i - 1] + 2 * edge[i] + edge[i + 1] + 2) >> 2);
    }
  }
};

class IntraPredictor {
 public:
  /// It predicts the samples from `at` in block `block`.
  VPIPE_DEVICE IntraPredictor(const Edges& edges, int block, int log2_size, bool chroma, int bit_depth,
                              Point at)
      : edge_(edges.samples + Edges::centre(block, log2_size, chroma)),
        log2_size_(log2_size),
        chroma_(chroma),
        bit_depth_(bit_depth),
        at_(at) {}

  VPIPE_DEVICE void predict(int mode, Samples& out) const {
    const int slant = minimum(absolute(mode - kVertical), absolute(mode - kHorizontal));
    const bool smooths = Edges::is_smoothed(log2_size_, chroma_) && mode != kDc &&
                         slant > (log2_size_ == 3 ? 7 : 5 - log2_size_);
    const std::int16_t* edge = edge_ + (smooths ? Edges::length(log2_size_) : 0);
    if (mode == kPlanar) return planar(edge, out);
    if (mode == kDc) return flat(out);
    angular(edge, mode, slant, out);
  }

 private:
  /// Whether the first row and column lean towards the edge.
  VPIPE_DEVICE bool blends() const { return !chroma_ && log2_size_ < 5; }

  VPIPE_DEVICE void planar(const std::int16_t* edge, Samples& out) const {
    const int size = 1 << log2_size_;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int x = at_.x + i % 4 + 1;
      const int y = at_.y + i / 4 + 1;
      out[i] =
          ((size - x) * edge[-y] + x * edge[size + 1] + (size - y) * edge[x] + y * edge[-size - 1] + size) >>
          (log2_size_ + 1);
    }
  }

  VPIPE_DEVICE void flat(Samples& out) const {
    const int dc = edge_[(2 << log2_size_) + 1];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int above = i < 4 && at_.y == 0 && blends() ? edge_[at_.x + i + 1] : dc;
      const int left = i % 4 == 0 && at_.x == 0 && blends() ? edge_[-at_.y - i / 4 - 1] : dc;
      out[i] = (above + left + 2 * dc + 2) >> 2;
    }
  }

  /// A horizontal mode is a vertical one on the mirrored edge, transposed.
  VPIPE_DEVICE void angular(const std::int16_t* edge, int mode, int slant, Samples& out) const {
    const bool is_vertical = mode >= kFirstVertical;
    const int sign = is_vertical ? 1 : -1;
    const int angle = mode > kHorizontal && mode < kVertical ? -kIntraAngles[slant] : kIntraAngles[slant];
    const int inverse = kInverseAngles[slant];
    const Point at = is_vertical ? at_ : Point{at_.y, at_.x};
    Samples own;
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      const int offset = (at.y + y + 1) * angle;
      const int first = at.x + (offset >> 5) + 1;
      int line[5];
      if (first >= 0) {
#pragma unroll
        for (int x = 0; x < 5; ++x) line[x] = edge[sign * first + sign * x];
      } else {
#pragma unroll
        for (int x = 0; x < 5; ++x)
          line[x] = edge[sign * (first + x >= 0 ? first + x : -((128 - (first + x) * inverse) >> 8))];
      }
#pragma unroll
      for (int x = 0; x < 4; ++x)
        own[4 * y + x] = line[x] + (((offset & 31) * (line[x + 1] - line[x]) + 16) >> 5);
      if (slant == 0 && at.x == 0 && blends())
        own[4 * y] = clip_to_depth(own[4 * y] + ((edge[-sign * (at.y + y + 1)] - edge[0]) >> 1), bit_depth_);
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) out[i] = is_vertical ? own[i] : own[i % 4 * 4 + i / 4];
  }

  const std::int16_t* edge_;
  int log2_size_;
  bool chroma_;
  int bit_depth_;
  Point at_;
};

}  // namespace vpipe::gpu::hevc
