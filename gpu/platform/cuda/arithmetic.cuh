#pragma once

// The intrinsics that only the stencil uses. The emulator has a header of the same name.

#include "gpu/platform/cuda/simt.cuh"

namespace vpipe::simt {

// Whatever the compiler's flags, these round to nearest, keep denormals, and are never fused into one
// operation. A NaN comes out as 0x7fffffff.

VPIPE_DEVICE float add(float a, float b) {
  float sum;
  asm("add.rn.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
  return sum;
}

VPIPE_DEVICE float multiply(float a, float b) {
  float product;
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  return product;
}

}  // namespace vpipe::simt
