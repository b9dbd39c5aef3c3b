#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/options.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::tools {

/// One for each of `inputs` if the run is live, by its inputs, its outputs or its options; else empty. It may
/// block while it asks a web server.
[[nodiscard]] std::optional<std::vector<io::FeedInput>> live_inputs(const VpipeOptions& options,
                                                                    const std::vector<std::string>& inputs);

/// Whether such an input's frames come at their own pace.
[[nodiscard]] bool is_paced(const VpipeOptions& options, io::FeedInput& input);

}  // namespace vpipe::tools
