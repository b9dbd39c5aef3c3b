#pragma once

#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

/// Times the naive way and the better ones, and returns the figures. Throws `Error` if there is no GPU, or if
/// a way's results are wrong.
[[nodiscard]] std::vector<io::JsonMember> run_experiment(const ExperimentOptions& options);

[[nodiscard]] inline Error needs_gpu(const GpuProbe& probe) {
  return Error{"this benchmark needs a GPU: " + probe.description};
}

}  // namespace vpipe::tools
