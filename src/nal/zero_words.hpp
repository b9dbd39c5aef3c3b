#pragma once

#include <cstdint>

namespace vpipe::nal {

/// Both standards limit a picture's `bins` by the `bytes` of its slices and the size of its raw samples.
/// Returns how many words of three bytes must follow the last slice to meet that.
constexpr int cabac_zero_words(std::int64_t bins, std::int64_t bytes, std::int64_t raw_bits) {
  const std::int64_t missing = (3 * (bins - raw_bits / 32) + 31) / 32 - bytes;
  return missing > 0 ? static_cast<int>((missing + 2) / 3) : 0;
}

}  // namespace vpipe::nal
