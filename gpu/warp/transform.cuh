#pragma once

// The 4x4 integer DCT, by which predictions are priced. Each lane transforms a block of its own.

#include "gpu/warp/block.cuh"
#include "src/lookahead/rd_model.hpp"

namespace vpipe::gpu {

constexpr Word signed_bytes(int a, int b, int c, int d) {
  return (a & 0xff) | (b & 0xff) << 8 | (c & 0xff) << 16 | static_cast<Word>(d) << 24;
}

constexpr Word basis(int frequency, int s) {
  return frequency == 0   ? signed_bytes(s, s, s, s)
         : frequency == 1 ? signed_bytes(2 * s, s, -s, -2 * s)
         : frequency == 2 ? signed_bytes(s, -s, -s, s)
                          : signed_bytes(s, -2 * s, 2 * s, -s);
}

/// Transforms `source` less `prediction`. The rows are dot products, so the samples are never unpacked. The
/// source is added second, or a loop over predictions would keep its sixteen products in registers.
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

}  // namespace vpipe::gpu
