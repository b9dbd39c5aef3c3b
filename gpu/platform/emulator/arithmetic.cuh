#pragma once

// gpu/platform/cuda/arithmetic.cuh in plain C++; that file documents each call.

#include <cmath>
#include "gpu/platform/emulator/simt.cuh"

namespace vpipe::simt {

/// Its test also keeps the compiler from fusing two operations.
inline float with_plain_nan(float value) {
  return std::isnan(value) ? std::bit_cast<float>(0x7fffffff) : value;
}

inline float add(float a, float b) {
  return with_plain_nan(a + b);
}
inline float multiply(float a, float b) {
  return with_plain_nan(a * b);
}

}  // namespace vpipe::simt
