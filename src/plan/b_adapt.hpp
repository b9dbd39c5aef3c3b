#pragma once

#include <span>

#include "src/plan/b_adapt_costs.hpp"

namespace vpipe {

/// Of all the ways to cut `frames`, which follow an anchor, into groups of up to `most`: the size of the
/// first group in the one that costs least.
int first_mini_gop_size(std::span<const BAdaptCosts> frames, int most);

}  // namespace vpipe
