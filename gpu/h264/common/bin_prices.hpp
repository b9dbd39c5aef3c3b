#pragma once

// What a picture learns of CABAC's contexts, for the pictures that predict from it.

#include <cstdint>

#include "gpu/cabac/tiles.hpp"

namespace vpipe::gpu::h264 {

/// So many blocks of threads count a picture's bins, each into `BinCounts` of its own.
inline constexpr int kBinCounters = 64;

/// How often each context had a bin of 0 and of 1.
struct BinCounts {
  int of[kContexts][2];
};

/// What a bin of 0 and of 1 takes in each context, in 64ths of a bit.
struct alignas(4) BinPrices {
  std::uint16_t of[kContexts][2];
};

}  // namespace vpipe::gpu::h264
