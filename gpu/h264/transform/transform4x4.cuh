#pragma once

// The inverse 4x4 transform, a block to a lane. The forward one is shared with the look-ahead. Coefficients
// are in raster order.

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/platform/byte_math.cuh"
#include "gpu/warp/transform.cuh"

namespace vpipe::gpu::h264 {

/// One row or column of 8.5.12.2. Returns a value of 2^16 or more if a result does not fit 16 bits.
VPIPE_DEVICE Word inverse_pass(int& a, int& b, int& c, int& d) {
  const int e[4] = {a + c, a - c, (b >> 1) - d, b + (d >> 1)};
  a = e[0] + e[3];
  b = e[1] + e[2];
  c = e[1] - e[2];
  d = e[0] - e[3];
  return (a + 0x8000) | (b + 0x8000) | (c + 0x8000) | (d + 0x8000);
}

/// Adds a 64th of `residual(x)` to each of four samples.
template <class ResidualAt>
VPIPE_DEVICE Word add_residual(Word prediction, ResidualAt residual) {
  int values[4];
#pragma unroll
  for (int x = 0; x < 4; ++x) values[x] = simt::add_products(prediction, 1U << 8 * x, residual(x) >> 6);
  return simt::pack_saturated(values);
}

/// Does what `inverse_transform` does for a block that has only a DC coefficient.
VPIPE_DEVICE Block inverse_dc(int dc, const Block& prediction, bool& overflow) {
  overflow |= static_cast<Word>(dc + 32 + 0x8000) > 0xffff;
  Block out;
#pragma unroll
  for (int y = 0; y < 4; ++y) out.rows[y] = add_residual(prediction.rows[y], [&](int) { return dc + 32; });
  return out;
}

/// Adds the residual of scaled coefficients `d` to `prediction`. Sets `overflow` if that would overflow a
/// decoder that keeps to 16 bits.
VPIPE_DEVICE Block inverse_transform(Coefficients& d, const Block& prediction, bool& overflow) {
  d[0] += 32;  // Rounds all 16 results.
  Word range = 0;
#pragma unroll
  for (int y = 0; y < 16; y += 4) range |= inverse_pass(d[y], d[y + 1], d[y + 2], d[y + 3]);
#pragma unroll
  for (int x = 0; x < 4; ++x) range |= inverse_pass(d[x], d[x + 4], d[x + 8], d[x + 12]);
  overflow |= range > 0xffff;
  Block out;
#pragma unroll
  for (int y = 0; y < 4; ++y)
    out.rows[y] = add_residual(prediction.rows[y], [&](int x) { return d[4 * y + x]; });
  return out;
}

/// The Hadamard transform of one DC value a lane: 4x4 in the `luma` lanes if `with_luma` is set, which all
/// lanes must agree on, and otherwise 2x2. It is its own inverse, but for scale.
VPIPE_DEVICE int hadamard(int value, bool with_luma, bool luma) {
#pragma unroll
  for (int mask = 1; mask < 16; mask *= 2) {
    if (mask >= 4 && !with_luma) break;
    const int other = simt::shuffle_xor(value, mask);
    if (mask < 4 || luma) value = (lane() & mask) == 0 ? other + value : other - value;
  }
  return value;
}

/// The frequency that `hadamard` leaves in the lanes of a luma column or row.
constexpr int hadamard_frequency(int position) {
  return 0x2130 >> 4 * position & 3;
}

}  // namespace vpipe::gpu::h264
