#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/jobs.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::tools {

/// One for each of `inputs` if the run is live, by its inputs, by --realtime or by a URL as output; else
/// empty. It may block while it asks a web server.
[[nodiscard]] std::optional<std::vector<io::FeedInput>> live_inputs(const std::vector<Input>& inputs);

/// Whether such an input's frames come at their own pace.
[[nodiscard]] bool is_paced(const VpipeOptions& options, io::FeedInput& input);

}  // namespace vpipe::tools
