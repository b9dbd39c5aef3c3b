#include "tools/cli/jobs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <utility>

#include "tools/cli/placeholders.hpp"
#include "tools/cli/replacing.hpp"
#include "tools/common/console.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::array kReports{&Destinations::recon, &Destinations::stats, &Destinations::summary,
                              &Destinations::report};

bool is_folder(const std::string& input) {
  std::error_code ignored;
  return input != "-" && fs::is_directory(input, ignored);
}

/// An animated WebP beside videos is likelier the preview of one.
std::vector<std::string> videos_in(const std::string& folder) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> files = io::files_in(folder);
  std::ranges::sort(files);
  const bool takes_webp = std::ranges::none_of(files, io::looks_like_video);
  std::vector<std::string> videos;
  std::string names;
  std::size_t others = 0;
  for (const std::string& file : files) {
    if (io::looks_like_moving_picture(file) && (takes_webp || io::looks_like_video(file))) {
      videos.push_back(file);
    } else if (++others <= kMostNamed) {
      names += (others == 1 ? "" : ", ") + fs::path(file).filename().string();
    }
  }
  if (others > kMostNamed) names += " and " + std::to_string(others - kMostNamed) + " more";
  if (others > 0 && !videos.empty()) note(folder + ": not named like videos, so passed over: " + names);
  return videos;
}

/// What a folder or a glob stands for, if that is not one video of stills. Any other name stands for itself.
std::vector<std::string> sources_of(const std::string& input, bool has_templates) {
  std::vector<std::string> videos;
  if (is_folder(input) && has_templates) {
    videos = videos_in(input);
  } else if (io::is_glob(input) && !io::is_camera(input)) {
    videos = io::files_in(input);
    const bool has_stills = std::ranges::any_of(videos, io::looks_like_still);
    if (has_stills) std::erase_if(videos, std::not_fn(io::looks_like_moving_picture));
    if (has_stills && !has_templates) videos.clear();
    std::ranges::sort(videos);
  }
  return videos.empty() ? std::vector{input} : videos;
}

/// As when the shell has expanded `frames/*`, which may bring their sidecar files too.
bool are_stills(const std::vector<std::string>& inputs) {
  const auto may_be_among_them = [](const std::string& input) {
    std::error_code ignored;
    return is_folder(input) || (fs::is_regular_file(input, ignored) && !io::looks_like_moving_picture(input));
  };
  return std::ranges::count_if(inputs, io::looks_like_still) > 1 &&
         std::ranges::all_of(inputs, may_be_among_them);
}

Input joined_stills(const VpipeOptions& options) {
  const fs::path first = *std::ranges::find_if(options.inputs, io::looks_like_still);
  const std::string name = first.parent_path() / ("*" + first.extension().string());
  return {name, &options, io::stills_among(name, options.inputs)};
}

std::string stem_of(const Input& named) {
  const std::string input = io::local_name(named.source);
  if (!named.options->name.empty()) return named.options->name;
  if (input == "-") return "stdin";
  if (io::is_camera(input)) return fs::path(input.substr(0, input.find('?'))).filename();
  if (io::is_url(input)) return io::plain_stem(input);
  // Stills go by what precedes their number or wildcard, or else by their folder.
  std::error_code ignored;
  const auto name_of = [&](const fs::path& folder) {
    return fs::weakly_canonical(fs::absolute(folder / "x"), ignored).parent_path().filename().string();
  };
  if (is_folder(input)) return name_of(input);
  std::string stem = fs::path(input).stem();
  const std::size_t variable = stem.find_first_of(io::is_glob(input) ? "*?[" : "%");
  if (fs::exists(input, ignored) || variable == std::string::npos) return stem;
  const std::string prefix = stem.substr(0, stem.substr(0, variable).find_last_not_of("-_. ") + 1);
  return !prefix.empty() ? prefix : name_of(fs::path(input).parent_path());
}

/// The percent signs of an input's name stay text, if `pattern` is of times.
std::string fill_in(const std::string& pattern, const Input& input, int number, bool is_of_times = false) {
  const std::string stem = is_template(pattern) ? stem_of(input) : "";
  return filled_in(pattern, is_of_times ? io::with_percents_doubled(stem) : stem, number);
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
  // As when the name was forgotten in `--stats *.mp4`.
  for (const std::string& report : plan.reports()) io::require_no_video_at(report);
  for (const Job& job : plan.jobs) {
    const VpipeOptions& options = *plan.sources[job.number].options;
    for (const std::string& video : job.outputs.videos())
      is_live ? io::require_live_output(video, options.publishing)
              : io::require_container(video, options.writing);
  }
}

/// A recording whose name holds times makes its own.
void make_folders(const std::string& pattern, const std::string& name, bool is_of_times) {
  std::error_code ignored;  // Opening the file reports it.
  if (is_template(pattern) && !io::is_url(name) && !(is_of_times && name.find('%') != std::string::npos))
    fs::create_directories(fs::path(name).parent_path(), ignored);
}

}  // namespace

std::string Input::shown() const {
  return options->name.empty() ? io::shown_name(source) : options->name;
}

std::vector<std::string> Plan::reports() const {
  std::vector<std::string> names{shared.stats, shared.summary, shared.report, trace, metrics};
  for (const Job& job : jobs) {
    for (const auto member : kReports) names.push_back(job.outputs.*member);
  }
  std::erase(names, "");
  return names;
}

std::vector<Input> list_inputs(const VpipeOptions& options) {
  std::vector<Input> inputs;
  const bool has_templates = std::ranges::all_of(options.outputs, is_template);
  if (!has_templates && are_stills(options.inputs)) {
    inputs.push_back(joined_stills(options));
  } else {
    for (const std::string& input : options.inputs) {
      for (const std::string& source : sources_of(input, has_templates)) inputs.push_back({source, &options});
    }
  }
  for (const VpipeOptions& camera : options.cameras) inputs.push_back({camera.inputs.front(), &camera});
  if (std::ranges::count(inputs, "-", &Input::source) > 1)
    throw UsageError("standard input can be read only once");
  return inputs;
}

io::InputGuard guard_inputs(const std::vector<Input>& inputs) {
  std::vector<std::string> files{inputs.front().options->config};
  for (const Input& input : inputs) {
    files.insert(files.end(), {input.source, input.options->password_file});
    if (!input.stills.empty())
      files.insert(files.end(), input.options->inputs.begin(), input.options->inputs.end());
  }
  std::erase(files, "");
  return io::InputGuard(files);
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
