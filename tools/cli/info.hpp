#pragma once

#include "tools/common/options.hpp"

namespace vpipe::tools {

/// Prints the build, the GPUs, and what `options` would run or why it cannot.
void print_info(const EncodeOptions& options);

}  // namespace vpipe::tools
