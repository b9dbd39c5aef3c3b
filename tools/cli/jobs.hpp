#pragma once

#include <string>
#include <vector>

#include "tools/cli/inputs.hpp"
#include "vpipe/io/trace_file.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::tools {

using io::Destinations;
using io::Job;

struct Plan {
  std::vector<Input> sources{};  ///< One for each job.
  std::vector<Job> jobs{};
  /// With several jobs, this names the statistics, the summary and the report that cover them all.
  Destinations shared{};
  std::string trace{};  ///< The trace is of the whole process.
  std::string metrics{};

  /// Whether the user asked for a report or a trace, and so wants to know what held the run back.
  [[nodiscard]] bool is_profiled() const;

  /// Returns the names of all that is written beside the videos.
  [[nodiscard]] std::vector<std::string> reports() const;

  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> all;
    all.reserve(jobs.size());
    for (const Job& job : jobs) all.push_back(job.input);
    return all;
  }
};

/// Fills in {name} and {n}, and makes the folders that such names lead to. Throws, before it
/// makes any, if outputs would overwrite each other, an input, or a file that the user wants to keep.
[[nodiscard]] Plan plan_jobs(const VpipeOptions& options, const std::vector<Input>& inputs, bool is_live);

}  // namespace vpipe::tools
