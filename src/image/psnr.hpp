#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe {

/// The PSNR has an upper limit, so that identical pictures give a number that can be averaged and plotted.
inline double luma_psnr(std::uint64_t squared_error, const Geometry& size) {
  constexpr double kCap = 100;
  if (squared_error == 0) return kCap;
  return std::min(kCap, 10 * std::log10(1.0 * kMaxSample * kMaxSample * size.width * size.height /
                                        static_cast<double>(squared_error)));
}

}  // namespace vpipe
