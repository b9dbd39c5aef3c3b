#pragma once

#include <optional>

#include "tools/common/options.hpp"

namespace vpipe::tools {

/// These throw `UsageError`, and are empty when they have answered `--help` or `--version`.
[[nodiscard]] std::optional<VpipeOptions> parse_vpipe(int argc, char** argv);
[[nodiscard]] std::optional<BenchOptions> parse_bench(int argc, char** argv);

}  // namespace vpipe::tools
