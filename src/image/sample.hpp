#pragma once

// The samples of the pictures that the encoder holds. Input of any other depth is converted to these. A
// deeper type also needs new word operations in gpu/warp/samples.cuh, which packs four samples into 32 bits.

#include <cstdint>

namespace vpipe {

using Sample = std::uint8_t;
/// A sample of a stream that has more than 8 bits, in the low bits.
using DeepSample = std::uint16_t;

inline constexpr int kBitDepth = 8;
inline constexpr int kMaxSample = (1 << kBitDepth) - 1;

/// Chroma is 4:2:0, so its planes have the luma's width and height shifted right by this.
inline constexpr int kChromaShift = 1;
inline constexpr int kSamplesPerMacroblock = 16 * 16 + 2 * (16 >> kChromaShift) * (16 >> kChromaShift);

}  // namespace vpipe
