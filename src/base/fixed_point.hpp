#pragma once

#include <cstdint>

namespace vpipe {

// Every decision is made in integers, so that all machines write the same bytes. A suffix of Qn, on a type or
// on a name, says that the value has n fractional bits.
using QpQ8 = int;     ///< A QP, or a difference of QPs, in 256ths.
using ShareQ8 = int;  ///< A factor in 256ths, so that 256 is the whole.
using BitsQ2 = int;   ///< A number of bits, in quarters of a bit.
using BitsQ4 = int;   ///< A number of bits, in sixteenths of a bit.

/// 256 log2(`value`), to within 3, for a `value` of 1 or more. In integers, so the same everywhere.
constexpr int log2_in_256ths(std::uint32_t value) {
  int whole = 0;
  for (int step = 16; step > 0; step /= 2) whole += value >> (whole + step) != 0 ? step : 0;
  const auto fraction = static_cast<int>(value << (31 - whole) >> 23 & 0xff);
  return 256 * whole + fraction + (fraction * (256 - fraction) * 89 >> 16);
}

constexpr int wide_log2_in_256ths(std::int64_t value) {
  const int dropped = value >> 32 != 0 ? (value >> 48 != 0 ? 32 : 16) : 0;
  return 256 * dropped + log2_in_256ths(static_cast<std::uint32_t>(value >> dropped));
}

/// `value` times 2 to the power of `exponent` 256ths, to within 0.4%. Past 2 to the 50, it stops there.
constexpr std::int64_t times_power_of_2(std::int64_t value, int exponent) {
  constexpr std::int64_t kMost = std::int64_t{1} << 50;
  const int fraction = exponent & 255;
  const int whole = exponent >> 8;
  const std::int64_t scaled = value * (256 + fraction - (fraction * (256 - fraction) * 88 >> 16));
  if (whole <= 8) return whole < -50 ? 0 : scaled >> (8 - whole) > kMost ? kMost : scaled >> (8 - whole);
  return whole > 50 || scaled > kMost >> (whole - 8) ? kMost : scaled * (std::int64_t{1} << (whole - 8));
}

}  // namespace vpipe
