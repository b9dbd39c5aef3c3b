#pragma once

#include "src/plan/coding_tools.hpp"

namespace vpipe {

/// Between two references that are `span` frames apart, the B picture that is coded first lies this far after
/// the earlier.
constexpr int middle_of(int span) {
  return span / 2;
}

/// A macroblock's mean cost, in 256ths of a bit, for each span of frames that ends with one frame. The index
/// is the span's length less 1.
struct BAdaptCosts {
  int last[kMaxMiniGopSize];    ///< The cost of that frame, predicted from the span's first.
  int middle[kMaxMiniGopSize];  ///< The cost of the span's middle frame, predicted from both ends.
};
static_assert(sizeof(BAdaptCosts) == 128);

}  // namespace vpipe
