#pragma once

#include <string>
#include <vector>

#include "common/options.hpp"

namespace vpipe::tools {

/// The names of outputs. An empty one is not written.
struct Destinations {
  std::string video{};
  std::string recon{};
  std::string stats{};
  std::string summary{};
};

struct Job {
  int number = 0;
  std::string input{};
  Destinations outputs{};
};

struct Plan {
  std::vector<Job> jobs{};
  /// With several jobs, the statistics and the summary that are of them all.
  Destinations shared{};
};

/// Lists folders, fills in {name} and {n}, and makes the folders that such names lead to. Throws, before it
/// makes any, if outputs would overwrite each other or an input.
[[nodiscard]] Plan plan_jobs(const VpipeOptions& options);

}  // namespace vpipe::tools
