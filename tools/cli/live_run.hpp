#pragma once

#include <vector>

#include "tools/cli/jobs.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::tools {

/// Runs a feed for each job until all have ended, a signal comes or a GPU fails, and then ends the process.
[[noreturn]] void run_live(const VpipeOptions& options, const Plan& plan, std::vector<io::FeedInput> inputs);

}  // namespace vpipe::tools
