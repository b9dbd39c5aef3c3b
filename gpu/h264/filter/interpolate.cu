// Makes a finished picture a `ReferencePicture`. For the half-sample planes (8.4.2.2.1), a thread slides down
// a column four samples wide.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/transform/transform4x4.cuh"
#include "gpu/platform/byte_math.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr int kTaps = 6;

/// The word of `sum(0)` to `sum(3)`, each shifted down and clipped.
template <class Sum>
VPIPE_DEVICE Word clipped(int shift, Sum sum) {
  return simt::pack_saturated({sum(0) >> shift, sum(1) >> shift, sum(2) >> shift, sum(3) >> shift});
}

/// What one row of a strip gives to the filters.
struct Row {
  /// It rounds a filter's sum. The taps add up to 32, so it also rounds a sum of such sums.
  static constexpr int kRounding = 16;

  Word samples;
  int filtered[4];  ///< The horizontal filter's sum after each sample.
  Word columns[4];  ///< Each sample, above the three that lie over it in the picture.

  static VPIPE_DEVICE Row of(Word left, Word own, Word right, const Row& above) {
    using simt::add_products;
    const auto sum = [&](Word left_taps, Word own_taps, Word right_taps) {
      const int middle = add_products(own, own_taps, kRounding);
      const int most = left_taps != 0 ? add_products(left, left_taps, middle) : middle;
      return right_taps != 0 ? add_products(right, right_taps, most) : most;
    };
    Row row{own,
            {sum(signed_bytes(0, 0, 1, -5), signed_bytes(20, 20, -5, 1), 0),
             sum(signed_bytes(0, 0, 0, 1), signed_bytes(-5, 20, 20, -5), signed_bytes(1, 0, 0, 0)),
             sum(0, signed_bytes(1, -5, 20, 20), signed_bytes(-5, 1, 0, 0)),
             sum(0, signed_bytes(0, 1, -5, 20), signed_bytes(20, -5, 1, 0))},
            {}};
#pragma unroll
    for (int i = 0; i < 4; ++i) row.columns[i] = simt::permute(above.columns[i], own, 0x4321 + 0x1000 * i);
    return row;
  }
};

/// The full, horizontal, vertical and diagonal samples of the third of six `rows`.
VPIPE_DEVICE Words4 half_samples(const Row* rows) {
  const auto vertical = [&](int i) {
    return simt::add_products(
        rows[3].columns[i], signed_bytes(1, -5, 20, 20),
        simt::add_products(rows[5].columns[i], signed_bytes(0, 0, -5, 1), Row::kRounding));
  };
  const auto diagonal = [&](int i) {
    const auto pair = [&](int tap) { return rows[tap].filtered[i] + rows[kTaps - 1 - tap].filtered[i]; };
    return pair(0) - 5 * pair(1) + 20 * pair(2);
  };
  return {{rows[2].samples, clipped(5, [&](int i) { return rows[2].filtered[i]; }), clipped(5, vertical),
           clipped(10, diagonal)}};
}

VPIPE_DEVICE int col_zero_flags(const Motion motion) {  // 8.4.1.2.2
  int col_zero = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const MotionVector vector = motion.lists[0][i].used() ? motion.lists[0][i] : motion.lists[1][i];
    if (vector.uses(0) && absolute(vector.x()) <= 1 && absolute(vector.y()) <= 1) col_zero |= 1 << i;
  }
  return col_zero;
}

/// Copies two rows of four samples in each plane.
VPIPE_DEVICE void copy_chroma(const Yuv& picture, const ReferencePicture& planes, int strip) {
  const int x = 4 * (strip % (planes.pitch / 8)) - ReferencePicture::kMargin / 2;
  const int y = 2 * (strip / (planes.pitch / 8)) - ReferencePicture::kMargin / 2;
  Word words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = AlignedColumns(picture.plane(1 + i / 2), x).row(y + i % 2);
#pragma unroll
  for (int i = 0; i < 4; ++i) word_at(planes.data + planes.chroma_offset(1 + i / 2, x, y + i % 2)) = words[i];
}

struct Interpolate {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 6;
  static constexpr int kRows = 8;
  using Shared = NoSharedMemory;

  static constexpr int strips(const PictureJob& job) {
    const ReferencePicture planes(nullptr, job.size);
    return job.as_reference == nullptr ? 0 : planes.pitch / 4 * (planes.rows / kRows);
  }
  static constexpr int blocks(const PictureJob& job) { return divide_up(strips(job), kThreads); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= strips(job)) return;
    const ReferencePicture planes(simt::global(job.as_reference), job.size);
    copy_chroma(job.picture, planes, index);
    if (index < job.size.macroblocks())
      planes.col_zero()[index] = col_zero_flags(job.macroblocks[index].motion);
    const Image luma = job.picture.luma;
    const int x = 4 * (index % (planes.pitch / 4)) - ReferencePicture::kMargin;
    const int top = kRows * (index / (planes.pitch / 4)) - ReferencePicture::kMargin;
    const AlignedColumns columns[3] = {{luma, x - 4}, {luma, x}, {luma, x + 4}};
    Word words[kRows + kTaps - 1][3];  // No load may follow a store, which could be to the same place.
#pragma unroll
    for (int i = 0; i < 3 * (kRows + kTaps - 1); ++i)
      words[i / 3][i % 3] = columns[i % 3].row(top + i / 3 - 2);
    Row rows[kRows + kTaps] = {};
    Sample* const first = planes.data + planes.offset(0, x, top);
#pragma unroll
    for (int i = 0; i < kRows + kTaps - 1; ++i) {
      rows[i + 1] = Row::of(words[i][0], words[i][1], words[i][2], rows[i]);
      const int y = i + 1 - kTaps;
      if (y < 0) continue;
      const Words4 out = half_samples(rows + y + 1);
#pragma unroll
      for (int plane = 0; plane < 4; ++plane)
        word_at(first + (plane * planes.rows + y) * planes.pitch) = out.word[plane];
    }
  }
};

}  // namespace

void interpolate(const Pictures& pictures) {
  launch(Interpolate{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::h264
