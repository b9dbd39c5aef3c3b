#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe {

/// The PSNR has an upper limit, so that identical pictures give a number that can be averaged and plotted.
inline double luma_psnr(std::uint64_t squared_error, const Geometry& size, int bit_depth) {
  constexpr double kCap = 100;
  if (squared_error == 0) return kCap;
  const double peak = (1 << bit_depth) - 1;
  return std::min(
      kCap, 10 * std::log10(peak * peak * size.width * size.height / static_cast<double>(squared_error)));
}

}  // namespace vpipe
