#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/jobs.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::tools {

/// Returns a `FeedInput` for each of `inputs` if the run is live, and otherwise nothing. A live input,
/// --realtime or a URL as output makes it live. It may block while it asks a web server.
[[nodiscard]] std::optional<std::vector<io::FeedInput>> live_inputs(const Plan& plan);

/// Whether such an input's frames come at their own pace.
[[nodiscard]] bool is_paced(const VpipeOptions& options, io::FeedInput& input);

}  // namespace vpipe::tools
