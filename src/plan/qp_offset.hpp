#pragma once

#include "vpipe/settings.hpp"

namespace vpipe {

/// One of `Directions::qp_offsets`, in 256ths.
constexpr int qp_offset_of(float given) {
  constexpr int kMost = 256 * kMaxQp;
  const float scaled = 256 * given;
  return scaled >= kMost ? kMost : scaled > -kMost ? static_cast<int>(scaled) : scaled <= -kMost ? -kMost : 0;
}

}  // namespace vpipe
