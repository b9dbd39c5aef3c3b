#pragma once

#include "src/plan/coding_tools.hpp"

namespace vpipe {

/// Between two references that are `span` frames apart, the B picture that is coded first lies this far after
/// the earlier.
constexpr int middle_of(int span) {
  return span / 2;
}

/// For each span of frames that ends with one frame, by its length less 1: a macroblock's cost. It is in
/// quarters of a bit, and a mean over macroblocks in 64ths.
struct BAdaptCosts {
  int last[kMaxMiniGopSize];    ///< In that frame, predicted from the span's first.
  int middle[kMaxMiniGopSize];  ///< In the span's middle frame, predicted from both ends.
};
static_assert(sizeof(BAdaptCosts) == 128);

}  // namespace vpipe
