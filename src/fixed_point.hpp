#pragma once

#include <cstdint>

namespace vpipe {

/// 256 log2(`value`), to within 3, for a `value` of 1 or more. In integers, so the same everywhere.
constexpr int log2_in_256ths(std::uint32_t value) {
  int whole = 0;
  for (int step = 16; step > 0; step /= 2) whole += value >> (whole + step) != 0 ? step : 0;
  const auto fraction = static_cast<int>(value << (31 - whole) >> 23 & 0xff);
  return 256 * whole + fraction + (fraction * (256 - fraction) * 89 >> 16);
}

}  // namespace vpipe
