#pragma once

// `round_qps` gives a picture one array of bytes. It has each macroblock's QP, then the slice's QP, and then
// a share of lambda for each macroblock. That share makes up for what the whole QP differs from the planned
// one.

#include "src/image/geometry.hpp"

namespace vpipe::gpu {

/// A share of lambda has this many fractional bits.
inline constexpr int kLambdaShareBits = 7;

constexpr int lambda_share_index(const Geometry& size, int macroblock) {
  return size.macroblocks() + 1 + macroblock;
}

constexpr int qp_map_bytes(const Geometry& size) {
  return lambda_share_index(size, size.macroblocks());
}

}  // namespace vpipe::gpu
