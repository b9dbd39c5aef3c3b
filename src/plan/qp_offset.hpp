#pragma once

#include "src/base/fixed_point.hpp"
#include "vpipe/settings.hpp"

namespace vpipe {

/// Converts one of `Directions::qp_offsets`. A NaN becomes 0.
constexpr QpQ8 qp_offset_of(float given) {
  constexpr QpQ8 kMost = 256 * kMaxQp;
  const float scaled = 256 * given;
  return scaled >= kMost ? kMost : scaled > -kMost ? static_cast<int>(scaled) : scaled <= -kMost ? -kMost : 0;
}

}  // namespace vpipe
