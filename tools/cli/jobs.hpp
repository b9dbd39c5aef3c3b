#pragma once

#include <string>
#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/trace_file.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::tools {

using io::Destinations;
using io::Job;

struct Input {
  std::string source;                 ///< It may hold a password.
  const VpipeOptions* options;        ///< The run's, or its camera's.
  std::vector<std::string> stills{};  ///< If they were named one by one. `source` then only describes them.

  [[nodiscard]] std::string shown() const;
};

struct Plan {
  std::vector<Input> sources{};  ///< One for each job.
  std::vector<Job> jobs{};
  /// With several jobs, the statistics, the summary and the report that are of them all.
  Destinations shared{};
  std::string trace{};  ///< Of the whole process.
  std::string metrics{};

  /// The names of all that is written beside the videos.
  [[nodiscard]] std::vector<std::string> reports() const;

  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> all;
    all.reserve(jobs.size());
    for (const Job& job : jobs) all.push_back(job.input);
    return all;
  }
};

/// With the videos of each folder or glob in its place, and then the cameras. `options` must outlive them.
[[nodiscard]] std::vector<Input> list_inputs(const VpipeOptions& options);

/// Covers all that the run reads, so that no job writes over what a later one needs.
[[nodiscard]] io::InputGuard guard_inputs(const std::vector<Input>& inputs);

/// Fills in {name} and {n}, and makes the folders that such names lead to. Throws, before it
/// makes any, if outputs would overwrite each other, an input, or a file that the user wants to keep.
[[nodiscard]] Plan plan_jobs(const VpipeOptions& options, const std::vector<Input>& inputs, bool is_live);

}  // namespace vpipe::tools
