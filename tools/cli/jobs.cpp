#include "tools/cli/jobs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <utility>

#include "tools/cli/placeholders.hpp"
#include "tools/common/console.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::array kReports{&Destinations::recon, &Destinations::stats, &Destinations::summary,
                              &Destinations::report};

/// The percent signs of an input's name stay text, if `pattern` is of times.
std::string fill_in(const std::string& pattern, const Input& input, int number, bool is_of_times = false) {
  const std::string stem = is_template(pattern) ? input.stem() : "";
  return filled_in(pattern, is_of_times ? with_percents_doubled(stem) : stem, number);
}

void require_templates(const VpipeOptions& options, const std::vector<Input>& inputs) {
  const std::string several = "with several inputs (" + inputs[0].shown() + ", " + inputs[1].shown() +
                              (inputs.size() > 2 ? ", ...)" : ")");
  if (options.cameras.empty() && !std::ranges::all_of(options.outputs, is_template)) {
    throw UsageError(several + ", -o needs {name} or {n}, as in 'out/{name}.mp4'");
  }
  if (!options.recon.empty() && !is_template(options.recon))
    throw UsageError(several + ", --recon needs {name} or {n}");
  if (is_template(options.trace))
    throw UsageError(several + ", --trace is one timeline of them all, so it takes no {name} or {n}");
}

void require_distinct(const Plan& plan) {
  std::map<std::string, int> writers;
  std::vector<std::string> outputs = plan.reports();
  for (const Job& job : plan.jobs) {
    for (const std::string& video : job.outputs.videos()) {
      if (const auto [first, is_new] = writers.emplace(video, job.number);
          !is_new && first->second != job.number) {
        throw UsageError(plan.sources[first->second].shown() + " and " + plan.sources[job.number].shown() +
                         " would both be written to " + io::shown_name(video) +
                         "; add {n} to the output's name");
      }
      outputs.push_back(video);
    }
  }
  io::require_distinct_outputs(plan.inputs(), outputs);
}

/// Recordings and segments are named by patterns for `strftime`.
bool is_of_times(const std::string& output, const VpipeOptions& options, bool is_live) {
  return (is_live || options.writing.segment_s) && !io::is_url(output) && io::extension_of(output) != ".m3u8";
}

Job job_for(const Input& input, int number, const Destinations& reports, bool is_live) {
  Job job{.number = number, .input = input.source, .stills = input.stills};
  for (const auto member : kReports) job.outputs.*member = fill_in(reports.*member, input, number);
  for (const std::string& output : input.options->outputs) {
    std::string& video =
        job.outputs.video.empty() ? job.outputs.video : job.outputs.more_videos.emplace_back();
    video = fill_in(output, input, number, is_of_times(output, *input.options, is_live));
  }
  return job;
}

void require_writable(const Plan& plan, bool is_live) {
  require_distinct(plan);
  // This catches `--stats *.mp4`, where the name of the statistics was forgotten.
  for (const std::string& report : plan.reports()) io::require_no_video_at(report);
  for (const Job& job : plan.jobs) {
    const VpipeOptions& options = *plan.sources[job.number].options;
    for (const std::string& video : job.outputs.videos())
      is_live ? io::require_live_output(video, options.publishing)
              : io::require_container(video, options.writing);
  }
}

/// Makes the folders that {name} and {n} lead to. A recording whose name holds times makes its own folders.
void make_folders(const std::string& pattern, const std::string& name, bool is_of_times) {
  std::error_code ignored;  // Opening the file reports it.
  if (is_template(pattern) && !io::is_url(name) && !(is_of_times && name.find('%') != std::string::npos))
    fs::create_directories(fs::path(name).parent_path(), ignored);
}

std::vector<std::string> files_to_replace(const Plan& plan, Replacing replacing, bool is_live) {
  std::vector<std::string> files;
  for (const Job& job : plan.jobs) {
    io::WriterOptions writing = plan.sources[job.number].options->writing;
    writing.input = job.input;
    for (const std::string& video : job.outputs.videos()) {
      // A live recording takes another name if its own is taken.
      const bool is_playlist =
          writing.format.empty() ? io::extension_of(video) == ".m3u8" : writing.format == "hls";
      if (io::is_url(video) || (is_live && !is_playlist)) continue;
      if (const auto earlier = io::file_replaced_by(video, writing)) files.push_back(*earlier);
    }
  }
  for (const std::string& report : plan.reports()) {
    const bool is_expected = report == "-" || (report == plan.metrics && replacing == Replacing::ask);
    // A report is written as raw video is: whole, and under the name that was given.
    if (!is_expected && io::file_replaced_by(report, {.format = "h264"})) files.push_back(report);
  }
  return files;
}

/// Throws `Error` if the plan would replace files, and -n or the user at a terminal says no.
void confirm_replacing(const Plan& plan, Replacing replacing, bool is_live) {
  if (replacing == Replacing::always || (replacing == Replacing::ask && !can_ask())) return;
  const std::vector<std::string> files = files_to_replace(plan, replacing, is_live);
  if (files.empty()) return;
  const std::size_t others = files.size() - 1;
  const std::string fact =
      files[0] + (others == 0   ? " exists"
                  : others == 1 ? " and " + files[1] + " exist"
                                : " and " + std::to_string(others) + " other outputs exist");
  if (replacing == Replacing::ask && ask(fact + (others == 0 ? ". Replace it?" : ". Replace them?"))) return;
  throw Error(fact + ", so nothing was written");
}

}  // namespace

bool Plan::is_profiled() const {
  return !trace.empty() || !shared.report.empty() || !jobs.front().outputs.report.empty();
}

std::vector<std::string> Plan::reports() const {
  std::vector<std::string> names{shared.stats, shared.summary, shared.report, trace, metrics};
  for (const Job& job : jobs) {
    for (const auto member : kReports) names.push_back(job.outputs.*member);
  }
  std::erase(names, "");
  return names;
}

Plan plan_jobs(const VpipeOptions& options, const std::vector<Input>& inputs, bool is_live) {
  Destinations reports{{}, options.recon, options.stats, options.summary, {}, options.report};
  Plan plan{.sources = inputs,
            .trace = fill_in(options.trace, inputs.front(), 0),
            .metrics = filled_in(options.metrics, "", 0)};
  if (is_template(options.metrics))
    throw UsageError("--metrics is one file for the run, so it takes no {name} or {n}");
  if (inputs.size() > 1) {
    require_templates(options, inputs);
    for (const auto member : kReports) {
      if (!is_template(reports.*member))
        plan.shared.*member = filled_in(std::exchange(reports.*member, ""), "", 0);
    }
  }
  for (const Input& input : inputs)
    plan.jobs.push_back(job_for(input, static_cast<int>(plan.jobs.size()), reports, is_live));
  require_writable(plan, is_live);
  confirm_replacing(plan, options.replacing, is_live);
  for (const Job& job : plan.jobs) {
    const VpipeOptions& own = *inputs[job.number].options;
    for (const auto member : kReports) make_folders(reports.*member, job.outputs.*member, false);
    for (auto pattern = own.outputs.begin(); const std::string& video : job.outputs.videos())
      make_folders(*pattern++, video, is_of_times(video, own, is_live));
  }
  make_folders(options.trace, plan.trace, false);
  return plan;
}

}  // namespace vpipe::tools
