#pragma once

#include <span>

#include "src/span_costs.hpp"

namespace vpipe {

/// Of all the ways to cut `frames`, which follow an anchor, into groups of up to `most`: the size of the
/// first group in the one that costs least.
int first_group_size(std::span<const SpanCosts> frames, int most);

}  // namespace vpipe
