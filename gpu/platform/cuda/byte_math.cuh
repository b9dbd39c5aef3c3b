#pragma once

// Saturation, and products of vectors and matrices of bytes. The emulator has a header of the same name.

#include "gpu/platform/cuda/simt.cuh"

namespace vpipe::simt {

/// Clamps four values to 0 to 255, and packs them with the first in the low byte.
VPIPE_DEVICE std::uint32_t pack_saturated(const int (&values)[4]) {
  std::uint32_t high;
  std::uint32_t all;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(values[3]), "r"(values[2]));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(values[1]), "r"(values[0]), "r"(high));
  return all;
}

/// `sum` plus the products of four pairs of unsigned bytes.
VPIPE_DEVICE int add_unsigned_products(std::uint32_t a, std::uint32_t b, int sum) {
  return static_cast<int>(__dp4a(a, b, static_cast<std::uint32_t>(sum)));
}

/// Warp-wide. Adds the product of a 16x32 matrix and a 32x8 matrix of unsigned bytes to a 16x8 matrix of
/// sums. Lane `4 * g + t` holds
///   in `a[i]`, four bytes of row `g + 8 * (i % 2)`, from column `4 * t + 16 * (i / 2)`;
///   in `b[i]`, four bytes of column `g`, from row `4 * t + 16 * i`;
///   in `sums[i]`, row `g + 8 * (i / 2)` of column `2 * t + i % 2`.
VPIPE_DEVICE void add_matrix_product(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2],
                                     int (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(sums[2 * (i % 2)]), "+r"(sums[2 * (i % 2) + 1])
                 : "r"(a[i]), "r"(b[i / 2]));
  }
#endif
}

}  // namespace vpipe::simt
