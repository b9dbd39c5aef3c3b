#include "tools/cli/jobs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "tools/common/console.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

using io::is_template;

constexpr std::array kReportMembers{&Destinations::recon, &Destinations::stats, &Destinations::summary,
                                    &Destinations::report};

io::JobRequest request_of(const VpipeOptions& options) {
  return {.inputs = options.inputs,
          .input_list = options.input_list,
          .recursive = options.recursive,
          .skip_existing = options.skip_existing,
          .videos = options.outputs,
          .thumbnail = options.thumbnail,
          .writing = options.writing,
          .ladder = options.ladder,
          .name = options.name};
}

void require_templates(const VpipeOptions& options, const io::JobList& jobs) {
  const std::string several =
      "with several inputs (" + jobs.shown(0) + ", " + jobs.shown(1) + (jobs.size() > 2 ? ", ...)" : ")");
  if (options.cameras.empty() && !std::ranges::all_of(options.outputs, is_template)) {
    throw UsageError(several + ", -o needs {name} or {n}, as in 'out/{name}.mp4'");
  }
  for (const auto& [option, name] :
       {std::pair("--recon", options.recon), {"--thumbnail", options.thumbnail}}) {
    if (!name.empty() && !is_template(name))
      throw UsageError(several + ", " + option + " needs {name} or {n}");
  }
  if (is_template(options.trace))
    throw UsageError(several + ", --trace is one timeline of them all, so it takes no {name} or {n}");
}

void make_folder_of(const std::string& name) {
  std::error_code ignored;  // Opening the file reports it.
  std::filesystem::create_directories(std::filesystem::path(name).parent_path(), ignored);
}

/// A report is written as raw video is: whole, and under the name that was given.
bool replaces_a_report(const std::string& name) {
  return !name.empty() && io::file_replaced_by(name, {.format = "bin"});
}

}  // namespace

Plan::Plan(const VpipeOptions& options) : options_(options), guard_(std::vector<std::string>()) {
  if (!options.config.empty()) guard_.add(options.config);
  const bool has_only_cameras = options.inputs.empty() && options.input_list.empty();
  jobs.add(has_only_cameras ? io::JobRequest() : request_of(options));
  for (const VpipeOptions& camera : options.cameras) {
    jobs.add(request_of(camera));
    if (!camera.password_file.empty()) guard_.add(camera.password_file);
  }
}

const VpipeOptions& Plan::options_of(int job) const {
  const std::size_t request = jobs.request_of(job);
  return request == 0 ? options_ : options_.cameras[request - 1];
}

std::vector<std::string> Plan::reported_inputs() const {
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < pending.size() && !shared.report.empty(); ++i)
    inputs.push_back(jobs.job(pending[i]).input);
  return inputs;
}

std::vector<std::string> Plan::shared_reports() const {
  std::vector<std::string> names{shared.stats, shared.summary, shared.report, trace, metrics};
  std::erase(names, "");
  return names;
}

void Plan::name_reports() {
  Destinations reports{{}, options_.recon, options_.stats, options_.summary, {}, options_.report};
  trace = jobs.filled_in(options_.trace, 0);
  metrics = io::plain_name(options_.metrics);
  for (const auto& [option, name] :
       {std::pair("--metrics", options_.metrics), {"--manifest", options_.manifest}}) {
    if (is_template(name))
      throw UsageError(std::string(option) + " is one file for the run, so it takes no {name} or {n}");
  }
  if (jobs.size() > 1) require_templates(options_, jobs);
  for (const auto member : kReportMembers) {
    if (jobs.size() > 1 && !is_template(reports.*member))
      shared.*member = io::plain_name(std::exchange(reports.*member, ""));
  }
  jobs.set_reports(reports);
}

std::vector<std::string> Plan::files_to_replace(int number, bool is_live) const {
  const Job job = jobs.job(number);
  const VpipeOptions& own = options_of(number);
  io::WriterOptions writing = own.writing;
  writing.input = job.input;
  std::vector<std::string> files;
  for (const std::string& name : io::media_of(job, writing, own.ladder)) {
    // A live recording takes another name if its own is taken.
    const bool is_playlist =
        writing.format.empty() ? io::extension_of(name) == ".m3u8" : writing.format == "hls";
    if (io::is_url(name) || (is_live && !is_playlist) || name == job.outputs.thumbnail) continue;
    if (const auto earlier = io::file_replaced_by(name, writing)) files.push_back(*earlier);
  }
  if (replaces_a_report(job.outputs.thumbnail)) files.push_back(job.outputs.thumbnail);
  for (const auto member : kReportMembers) {
    if (replaces_a_report(job.outputs.*member)) files.push_back(job.outputs.*member);
  }
  return files;
}

/// Throws `Error` if the plan would replace files, and -n or the user at a terminal says no. Whoever asks to
/// resume has agreed to replace what was left unfinished.
void Plan::confirm_replacing(bool is_live) const {
  const Replacing replacing = options_.replacing;
  if (replacing == Replacing::always ||
      (replacing == Replacing::ask && (options_.skip_existing || !can_ask())))
    return;
  std::vector<std::string> files;
  for (const int number : pending)
    std::ranges::move(files_to_replace(number, is_live), std::back_inserter(files));
  for (const std::string& report : shared_reports()) {
    if (!(report == metrics && replacing == Replacing::ask) && replaces_a_report(report))
      files.push_back(report);
  }
  if (files.empty()) return;
  const std::size_t others = files.size() - 1;
  const std::string fact =
      files[0] + (others == 0   ? " exists"
                  : others == 1 ? " and " + files[1] + " exist"
                                : " and " + std::to_string(others) + " other outputs exist");
  if (replacing == Replacing::ask && ask(fact + (others == 0 ? ". Replace it?" : ". Replace them?"))) return;
  throw Error(fact + ", so nothing was written");
}

/// Makes the folders that templates lead to. A recording whose name holds times makes its own.
void Plan::prepare_feeds() const {
  for (const int number : pending) {
    const Job job = jobs.job(number);
    if (!job.makes_folders) continue;
    for (const auto member : kReportMembers) make_folder_of(job.outputs.*member);
    for (const std::string& video : job.outputs.videos()) {
      if (!io::is_url(video) && (io::extension_of(video) == ".m3u8" || video.find('%') == std::string::npos))
        make_folder_of(video);
    }
  }
}

void Plan::compact_manifest() const {
  if (manifest) manifest->compact();
}

void Plan::settle(bool is_live) {
  if (is_live) jobs.set_live();
  name_reports();
  pending = jobs.pending();
  std::vector<std::string> others = shared_reports();
  if (!options_.manifest.empty()) others.push_back(io::plain_name(options_.manifest));
  jobs.require_writable(pending, others);
  // This catches `--stats *.mp4`, where the name of the statistics was forgotten.
  for (const std::string& report : shared_reports()) io::require_no_video_at(report);
  for (const int number : is_live ? pending : std::vector<int>()) {
    for (const std::string& video : jobs.job(number).outputs.videos())
      io::require_live_output(video, options_of(number).publishing);
  }
  confirm_replacing(is_live);

  if (is_live) prepare_feeds();
  if (is_template(options_.trace)) make_folder_of(trace);
  if (!options_.manifest.empty()) manifest = std::make_shared<io::Manifest>(others.back());
  if (!pending.empty()) jobs.begin();
  if (const int skipped = jobs.size() - static_cast<int>(pending.size()); skipped > 0)
    spdlog::info("skipping {} of {} inputs, whose outputs are finished", skipped, jobs.size());
}

}  // namespace vpipe::tools
