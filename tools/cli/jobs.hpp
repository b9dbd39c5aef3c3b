#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/io/job_list.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/trace_file.hpp"

namespace vpipe::tools {

using io::Destinations;
using io::Job;

class Plan {
 public:
  /// Finds the inputs, which the cameras of --config follow, and guards all that the run reads. `options`
  /// must outlive the plan.
  explicit Plan(const VpipeOptions& options);

  /// Names the outputs. Throws, before it writes anything, if they would overwrite each other, an input, or a
  /// file that the user wants to keep.
  void settle(bool is_live);
  void compact_manifest() const;

  /// Returns the options of the run, or of that job's camera.
  [[nodiscard]] const VpipeOptions& options_of(int job) const;

  /// Whether the user asked for a report or a trace, and so wants to know what held the run back.
  [[nodiscard]] bool is_profiled() const { return !trace.empty() || !options_.report.empty(); }

  /// Returns the inputs that the shared report is about, or none if there is no such report.
  [[nodiscard]] std::vector<std::string> reported_inputs() const;

  io::JobList jobs;
  std::vector<int> pending;  ///< The jobs that --skip-existing leaves to do.
  /// With several jobs, this names the statistics, the summary and the report that cover them all.
  Destinations shared;
  std::string trace;  ///< The trace is of the whole process.
  std::string metrics;
  std::shared_ptr<io::Manifest> manifest;

 private:
  void name_reports();
  [[nodiscard]] std::vector<std::string> shared_reports() const;
  [[nodiscard]] std::vector<std::string> files_to_replace(int number, bool is_live) const;
  void confirm_replacing(bool is_live) const;
  void prepare_feeds() const;

  const VpipeOptions& options_;
  io::InputGuard guard_;
};

}  // namespace vpipe::tools
