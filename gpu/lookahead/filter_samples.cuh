#pragma once

// How the temporal filter reads, moves and writes the samples of each depth. Its motion always comes from the
// 8-bit pictures.

#include "gpu/lookahead/aligner.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/warp/deep_samples.cuh"
#include "gpu/warp/prediction.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu {

/// A place in a plane.
struct SamplePlace {
  int plane;
  int x;
  int y;

  template <class T>
  [[nodiscard]] VPIPE_DEVICE Four<T>& in(const BasicYuv<T>& picture, int rows_down = 0) const {
    const BasicImage<T> image = picture.plane(plane);
    return four_at(simt::global(image.at(x, y)) + std::ptrdiff_t{rows_down} * image.width);
  }
};

template <class T>
struct TemporalSamples;

template <>
struct TemporalSamples<Sample> {
  using LumaBlock = Block;

  const PrepareJob& job;

  static constexpr int extra_bits() { return 0; }
  VPIPE_DEVICE Yuv source(int offset) const { return job.frames.source(offset); }
  static VPIPE_DEVICE const Block& narrow(const Block& block) { return block; }

  static VPIPE_DEVICE Block moved_luma(const Yuv& /*other*/, SamplePlace /*place*/,
                                       const Alignment& aligned) {
    return aligned.prediction;
  }

  static VPIPE_DEVICE Word moved_chroma(const Yuv& other, SamplePlace place, MotionVector vector) {
    const auto four = [&](int column, int row) {
      return ClampedColumns(other.plane(place.plane), place.x + (vector.x() >> 3) + column)
          .row(place.y + (vector.y() >> 3) + row);
    };
    return interpolate_chroma<1>(vector, four).rows[0];
  }

  static VPIPE_DEVICE int error_cost(const Block& a, const Block& b) { return squared_error_cost(a, b); }

  VPIPE_DEVICE void store(SamplePlace place, int rows_down, Word four) const {
    place.in(job.filtered, rows_down) = four;
  }
};

template <>
struct TemporalSamples<DeepSample> {
  struct LumaBlock {
    DeepFour rows[4];
  };

  const PrepareJob& job;

  VPIPE_DEVICE int extra_bits() const { return job.deep_frames.bit_depth - kBitDepth; }
  VPIPE_DEVICE DeepYuv source(int offset) const { return job.deep_frames.source(job.frames, offset); }

  VPIPE_DEVICE Block narrow(const LumaBlock& block) const {
    Block result;
#pragma unroll
    for (int i = 0; i < 4; ++i) result.rows[i] = narrowed(block.rows[i], extra_bits());
    return result;
  }

  /// It has the taps of the `Aligner`'s prediction.
  VPIPE_DEVICE LumaBlock moved_luma(const DeepYuv& other, SamplePlace place, const Alignment& aligned) const {
    constexpr int kTaps = Aligner::kTaps;
    const MotionVector vector = aligned.quadrant;
    const auto tap = [](int quarters, int index) -> int {
      return static_cast<std::int8_t>(sample_of(Aligner::taps(quarters & 3, index < 4), index % 4));
    };
    const DeepColumns<3 + kTaps> columns(other.luma, place.x + (vector.x() >> 2) - 2);
    int sums[4][4] = {};
#pragma unroll
    for (int row = 0; row < 3 + kTaps; ++row) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        int filtered = 0;
#pragma unroll
        for (int k = 0; k < kTaps; ++k)
          filtered += tap(vector.x(), k) * columns.at(i + k, place.y + (vector.y() >> 2) - 2 + row);
#pragma unroll
        for (int k = maximum(row - 3, 0); k <= minimum(row, kTaps - 1); ++k)
          sums[row - k][i] += tap(vector.y(), k) * filtered;
      }
    }
    const int largest = (1 << job.deep_frames.bit_depth) - 1;
    LumaBlock block;
#pragma unroll
    for (int row = 0; row < 4; ++row)
      block.rows[row] =
          make_four<DeepFour>([&](int i) { return clamp((sums[row][i] + 2048) >> 12, 0, largest); });
    return block;
  }

  /// It is bilinear, to eighths of a sample.
  static VPIPE_DEVICE DeepFour moved_chroma(const DeepYuv& other, SamplePlace place, MotionVector vector) {
    const DeepColumns<5> columns(other.plane(place.plane), place.x + (vector.x() >> 3));
    const int y = place.y + (vector.y() >> 3);
    const int fx = vector.x() & 7;
    const int fy = vector.y() & 7;
    const auto down = [&](int i) { return (8 - fy) * columns.at(i, y) + fy * columns.at(i, y + 1); };
    return make_four<DeepFour>([&](int i) { return ((8 - fx) * down(i) + fx * down(i + 1) + 32) >> 6; });
  }

  /// In the units of an 8-bit block's `squared_error_cost`.
  VPIPE_DEVICE int error_cost(const LumaBlock& a, const LumaBlock& b) const {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) sum = add_squared_error(a.rows[i], b.rows[i], sum);
    return sum >> (2 * extra_bits() - 4);
  }

  VPIPE_DEVICE void store(SamplePlace place, int rows_down, DeepFour four) const {
    place.in(job.deep_filtered, rows_down) = four;
    place.in(job.filtered, rows_down) = narrowed(four, extra_bits());
  }
};

}  // namespace vpipe::gpu
