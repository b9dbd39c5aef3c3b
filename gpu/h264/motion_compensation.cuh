#pragma once

#include "h264/site.cuh"

namespace vpipe::gpu {

/// The 4x4 block at (x, y), in half samples.
VPIPE_DEVICE Block load_half_pel(const HalfPelPlanes& planes, int x, int y) {
  const int offset = planes.offset((x & 1) + 2 * (y & 1), x >> 1, y >> 1);
  const Word* words = &word_at(planes.data + (offset & ~3));
  Block block;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Word* row = words + i * (planes.pitch >> 2);
    block.rows[i] = simt::funnel_right(row[0], row[1], 8 * offset);
  }
  return block;
}

/// 8.4.2.2.1 for the 4x4 block at (x, y): the mean of the two nearest half-sample positions.
VPIPE_DEVICE Block predict_luma(const HalfPelPlanes& planes, int x, int y, MotionVector vector) {
  // Eight samples outside the picture, moving further changes nothing.
  constexpr int kReach = 8;
  const int qx =
      clamp(4 * x + vector.x(), -4 * kReach, 4 * (planes.pitch - 2 * HalfPelPlanes::kMargin + kReach - 4));
  const int qy =
      clamp(4 * y + vector.y(), -4 * kReach, 4 * (planes.rows - 2 * HalfPelPlanes::kMargin + kReach - 4));
  // On a diagonal, the two are the horizontal and the vertical half sample.
  const int rising = ~(qx >> 1 ^ qy >> 1) & 1;
  Block block = load_half_pel(planes, qx >> 1, (qy + rising) >> 1);
  const Block other = load_half_pel(planes, (qx + 1) >> 1, (qy + 1 - rising) >> 1);
#pragma unroll
  for (int i = 0; i < 4; ++i) block.rows[i] = average(block.rows[i], other.rows[i]);
  return block;
}

/// 8.4.2.2.2 for the four samples from (x, y).
VPIPE_DEVICE Word predict_chroma(const Image& plane, int x, int y, MotionVector vector) {
  const int fx = vector.x() & 7;
  const int fy = vector.y() & 7;
  int sums[4] = {32, 32, 32, 32};
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const Word weights = ((8 - fx) | fx << 8) * (row == 0 ? 8 - fy : fy);
    const Word left = ClampedColumns(plane, x + (vector.x() >> 3)).row(y + (vector.y() >> 3) + row);
    const Word right = ClampedColumns(plane, x + (vector.x() >> 3) + 1).row(y + (vector.y() >> 3) + row);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sums[i] = simt::add_products(simt::permute(left, right, 0x40 + 0x11 * i), weights, sums[i]);
  }
  return make_word([&](int i) { return sums[i] >> 6; });
}

}  // namespace vpipe::gpu
