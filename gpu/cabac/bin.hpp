#pragma once

#include <cstdint>

#include "gpu/cabac/tiles.hpp"

namespace vpipe::gpu {

/// A step of the arithmetic coder, on its way from the binariser to the coder. It holds a context above one
/// bit of value, or a count of bypass bins above their values.
using Bin = std::uint16_t;

/// An extra context that stays in state 63, which is how a terminate bin of 0 is coded.
inline constexpr int kTerminate = kContexts;

inline constexpr int kBypassCountShift = 10;
inline constexpr int kMaxBypassRun = 8;

constexpr Bin context_bin(int context, bool value) {
  return static_cast<Bin>(2 * context + (value ? 1 : 0));
}

constexpr Bin bypass_bins(int count, std::uint32_t values) {
  return static_cast<Bin>(count << kBypassCountShift | values);
}

constexpr bool is_bypass(int bin) {
  return bin >= 1 << kBypassCountShift;
}

}  // namespace vpipe::gpu
