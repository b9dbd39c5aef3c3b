#pragma once

// The 4x4 integer DCT, a block to a lane, by which predictions are priced. Coefficients are in raster order.

#include "gpu/warp/block.cuh"

namespace vpipe::gpu {

using Coefficients = int[16];

constexpr Word signed_bytes(int a, int b, int c, int d) {
  return (a & 0xff) | (b & 0xff) << 8 | (c & 0xff) << 16 | static_cast<Word>(d) << 24;
}

constexpr Word basis(int frequency, int s) {
  return frequency == 0   ? signed_bytes(s, s, s, s)
         : frequency == 1 ? signed_bytes(2 * s, s, -s, -2 * s)
         : frequency == 2 ? signed_bytes(s, -s, -s, s)
                          : signed_bytes(s, -2 * s, 2 * s, -s);
}

/// Of `source` less `prediction`. The rows are dot products, so the samples are never unpacked. The source
/// goes second, or a loop over predictions would keep its sixteen products in registers.
VPIPE_DEVICE void forward_transform(const Block& source, const Block& prediction, Coefficients& out) {
#pragma unroll
  for (int x = 0; x < 4; ++x) {
    int r[4];
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      r[y] = simt::add_products(source.rows[y], basis(x, 1),
                                simt::add_products(prediction.rows[y], basis(x, -1), 0));
    }
    out[x] = (r[0] + r[3]) + (r[1] + r[2]);
    out[x + 4] = 2 * (r[0] - r[3]) + (r[1] - r[2]);
    out[x + 8] = (r[0] + r[3]) - (r[1] + r[2]);
    out[x + 12] = (r[0] - r[3]) - 2 * (r[1] - r[2]);
  }
}

/// How many of a coefficient's two frequencies are odd, which decides its scale.
constexpr int scale_class(int raster) {
  return (raster & 1) + (raster >> 2 & 1);
}

/// The quantiser's step, which doubles every six QPs. It takes no table, so there is no load to wait for.
constexpr int step_in_sixteenths(int qp) {
  const int doublings = 43 * qp >> 8;  // qp / 6
  return (10 + (0x864310 >> 4 * (qp - 6 * doublings) & 15)) << doublings;
}

}  // namespace vpipe::gpu
