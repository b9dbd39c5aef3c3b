#pragma once

#include <string>
#include <vector>

#include "common/options.hpp"
#include "vpipe/io/trace_file.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::tools {

using io::Destinations;
using io::Job;

struct Plan {
  std::vector<Job> jobs{};
  /// With several jobs, the statistics, the summary and the report that are of them all.
  Destinations shared{};
  std::string trace{};  ///< Of the whole process.

  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> all;
    all.reserve(jobs.size());
    for (const Job& job : jobs) all.push_back(job.input);
    return all;
  }
};

/// With the videos of each folder in its place.
[[nodiscard]] std::vector<std::string> list_inputs(const VpipeOptions& options);

/// Fills in {name} and {n}, and makes the folders that such names lead to. Throws, before it
/// makes any, if outputs would overwrite each other or an input.
[[nodiscard]] Plan plan_jobs(const VpipeOptions& options, const std::vector<std::string>& inputs,
                             bool is_live);

}  // namespace vpipe::tools
