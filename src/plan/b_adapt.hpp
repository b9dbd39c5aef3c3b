#pragma once

#include <span>

#include "src/plan/b_adapt_costs.hpp"

namespace vpipe {

/// B-adapt. Finds the cheapest way to cut `frames`, which follow an anchor, into mini-GOPs of up to `most`
/// frames and `layers` layers of B pictures, and returns the size of the first. `ends_gop` says that nothing
/// predicts from the last of the frames.
int first_mini_gop_size(std::span<const BAdaptCosts> frames, int most, int layers, bool ends_gop = false);

}  // namespace vpipe
