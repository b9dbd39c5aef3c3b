#include "jobs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string_view>

#include "common/console.hpp"
#include "replacing.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kName = "{name}";
constexpr std::string_view kNumber = "{n}";
constexpr const char* kImagesAdvice = "name the images of one video as in frames/%04d.png";
constexpr std::array kReports{&Destinations::recon, &Destinations::stats, &Destinations::summary,
                              &Destinations::report};

bool is_template(const std::string& name) {
  return name.find(kName) != std::string::npos || name.find(kNumber) != std::string::npos;
}

std::vector<std::string> videos_in(const std::string& folder) {
  std::vector<std::string> videos;
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> others;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    std::error_code ignored;
    const bool is_video = !entry.is_directory(ignored) && io::looks_like_video(entry.path());
    if (is_video) videos.push_back(entry.path());
    if (!is_video) others.push_back(entry.path().filename());
  }
  if (error) throw Error("cannot read " + folder + ": " + error.message());
  if (videos.empty()) throw Error(folder + " is a directory with no videos in it; " + kImagesAdvice);
  std::ranges::sort(others);
  std::string names;
  for (std::size_t i = 0; i < std::min(others.size(), kMostNamed); ++i)
    names += (i == 0 ? "" : ", ") + others[i];
  if (others.size() > kMostNamed) names += " and " + std::to_string(others.size() - kMostNamed) + " more";
  if (!others.empty()) note(folder + ": not named like videos, so passed over: " + names);
  std::ranges::sort(videos);
  return videos;
}

std::string stem_of(const Input& named) {
  const std::string input = io::local_name(named.source);
  if (!named.options->name.empty()) return named.options->name;
  if (input == "-") return "stdin";
  if (io::is_camera(input)) return fs::path(input.substr(0, input.find('?'))).filename();
  if (io::is_url(input)) return io::plain_stem(input);
  // Numbered images go by what precedes the number, or else by their folder.
  std::string stem = fs::path(input).stem();
  std::error_code ignored;
  if (fs::exists(input, ignored) || stem.find('%') == std::string::npos) return stem;
  const std::string prefix = stem.substr(0, stem.substr(0, stem.find('%')).find_last_not_of("-_. ") + 1);
  return !prefix.empty()
             ? prefix
             : fs::weakly_canonical(fs::absolute(input), ignored).parent_path().filename().string();
}

/// In one pass, so that braces in an input's name stay text. So do its percent signs, if `pattern` is of
/// times.
std::string fill_in(std::string_view pattern, const Input& input, int number, bool is_of_times = false) {
  const auto stem = [&] { return is_of_times ? io::with_percents_doubled(stem_of(input)) : stem_of(input); };
  std::string name;
  while (!pattern.empty()) {
    const bool by_name = pattern.starts_with(kName);
    const bool by_number = pattern.starts_with(kNumber);
    name += by_name ? stem() : by_number ? std::to_string(number) : std::string(1, pattern[0]);
    pattern.remove_prefix(by_name ? kName.size() : by_number ? kNumber.size() : 1);
  }
  return name;
}

void require_templates(const VpipeOptions& options, const std::vector<Input>& inputs) {
  const std::string several = "with several inputs (" + inputs[0].shown() + ", " + inputs[1].shown() +
                              (inputs.size() > 2 ? ", ...)" : ")");
  if (options.cameras.empty() && !std::ranges::all_of(options.outputs, is_template)) {
    throw UsageError(several + ", -o needs {name} or {n}, as in 'out/{name}.mp4'; " + kImagesAdvice);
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
  Job job{number, input.source};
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
  for (const std::string& input : options.inputs) {
    if (std::error_code ignored; input == "-" || !fs::is_directory(input, ignored)) {
      inputs.push_back({input, &options});
    } else if (std::ranges::all_of(options.outputs, is_template)) {
      for (const std::string& video : videos_in(input)) inputs.push_back({video, &options});
    } else {
      throw Error(input + " is a directory; to convert its videos, write as in -o 'out/{name}.mp4'; " +
                  kImagesAdvice);
    }
  }
  for (const VpipeOptions& camera : options.cameras) inputs.push_back({camera.inputs.front(), &camera});
  if (std::ranges::count(inputs, "-", &Input::source) > 1)
    throw UsageError("standard input can be read only once");
  return inputs;
}

io::InputGuard guard_inputs(const std::vector<Input>& inputs) {
  std::vector<std::string> files{inputs.front().options->config};
  for (const Input& input : inputs) files.insert(files.end(), {input.source, input.options->password_file});
  std::erase(files, "");
  return io::InputGuard(files);
}

Plan plan_jobs(const VpipeOptions& options, const std::vector<Input>& inputs, bool is_live) {
  Destinations reports{{}, options.recon, options.stats, options.summary, {}, options.report};
  Plan plan{
      .sources = inputs, .trace = fill_in(options.trace, inputs.front(), 0), .metrics = options.metrics};
  if (inputs.size() > 1) {
    require_templates(options, inputs);
    for (const auto member : kReports) {
      if (!is_template(reports.*member)) std::swap(plan.shared.*member, reports.*member);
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
