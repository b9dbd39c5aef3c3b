#pragma once

#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

/// Loops the clip through a `LookAhead`, and then through the motion search and intra costs of `Stages`, and
/// returns the figures.
[[nodiscard]] std::vector<io::JsonMember> run_analysis(const BenchOptions& options);

}  // namespace vpipe::tools
