#pragma once

#include <string>
#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::tools {

struct Input {
  std::string source;           ///< It may hold a password.
  const VpipeOptions* options;  ///< The options of the run, or of this camera.
  /// The stills, if they were named one by one. `source` then only describes them.
  std::vector<std::string> stills{};

  /// Returns what messages call the input.
  [[nodiscard]] std::string shown() const;
  /// Returns what {name} stands for in the name of an output.
  [[nodiscard]] std::string stem() const;
};

/// Returns the inputs, with each folder or glob replaced by its videos, followed by the cameras of --config.
/// `options` must outlive them.
[[nodiscard]] std::vector<Input> list_inputs(const VpipeOptions& options);

/// Covers all that the run reads, so that no job writes over what a later one needs.
[[nodiscard]] io::InputGuard guard_inputs(const std::vector<Input>& inputs);

}  // namespace vpipe::tools
