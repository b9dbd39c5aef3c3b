#include "jobs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string_view>

#include "common/console.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"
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

bool looks_like_video(const fs::path& file) {
  constexpr std::string_view kExtensions =
      ".264.265.3g2.3gp.asf.avi.divx.dv.f4v.flv.gif.h264.h265.hevc.ivf.m2t.m2ts.m2v.m4v.mjpeg.mkv.mod.mov.mp4"
      ".mpeg.mpg.mts.mxf.nut.ogg.ogm.ogv.qt.rm.rmvb.tod.ts.vob.webm.wmv.wtv.y4m.";
  const std::string extension = io::extension_of(file);
  return extension.size() > 1 && kExtensions.find(extension + ".") != std::string_view::npos;
}

std::vector<std::string> videos_in(const std::string& folder) {
  std::vector<std::string> videos;
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> others;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    std::error_code ignored;
    const bool is_video = !entry.is_directory(ignored) && looks_like_video(entry.path());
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

std::string stem_of(const std::string& input) {
  if (input == "-") return "stdin";
  if (io::is_camera(input)) return fs::path(input.substr(0, input.find('?'))).filename();
  if (std::error_code ignored; !io::is_url(input)) {
    // Numbered images go by what precedes the number, or else by their folder.
    std::string stem = fs::path(input).stem();
    if (fs::exists(input, ignored) || stem.find('%') == std::string::npos) return stem;
    const std::string prefix = stem.substr(0, stem.substr(0, stem.find('%')).find_last_not_of("-_. ") + 1);
    return !prefix.empty()
               ? prefix
               : fs::weakly_canonical(fs::absolute(input), ignored).parent_path().filename().string();
  }
  // The last part of its path; or its host and port, if it has no path or that holds a password.
  std::string url = io::without_passwords(input);
  url = url.substr(0, url.find_first_of("?#"));
  url.erase(0, url.find('@') != std::string::npos ? url.rfind('@') + 1 : url.find("://") + 3);
  url.erase(url.find_last_not_of('/') + 1);
  std::string stem = fs::path(url).stem();
  if (url.find('/') != std::string::npos && stem.find("***") == std::string::npos) return stem;
  std::ranges::replace(url, ':', '-');
  return url.substr(0, url.find('/'));
}

/// In one pass, so that braces in an input's name stay text. So do its percent signs, if `pattern` is of
/// times.
std::string fill_in(std::string_view pattern, const Job& job, bool is_of_times = false) {
  const std::string stem = is_of_times ? io::with_percents_doubled(stem_of(job.input)) : stem_of(job.input);
  std::string name;
  while (!pattern.empty()) {
    const bool by_name = pattern.starts_with(kName);
    const bool by_number = pattern.starts_with(kNumber);
    name += by_name ? stem : by_number ? std::to_string(job.number) : std::string(1, pattern[0]);
    pattern.remove_prefix(by_name ? kName.size() : by_number ? kNumber.size() : 1);
  }
  return name;
}

void require_templates(const VpipeOptions& options, const std::vector<std::string>& inputs) {
  const std::string several =
      "with several inputs (" + inputs[0] + ", " + inputs[1] + (inputs.size() > 2 ? ", ...)" : ")");
  if (!std::ranges::all_of(options.outputs, is_template)) {
    throw UsageError(several + ", -o needs {name} or {n}, as in 'out/{name}.mp4'; " + kImagesAdvice);
  }
  if (!options.recon.empty() && !is_template(options.recon))
    throw UsageError(several + ", --recon needs {name} or {n}");
  if (is_template(options.trace))
    throw UsageError(several + ", --trace is one timeline of them all, so it takes no {name} or {n}");
}

/// `--trace *.mp4`, with the trace's own name forgotten, must not write over the first video.
void require_no_video_replaced(const VpipeOptions& options) {
  for (const auto& [option, name] : {std::pair{"--trace", options.trace},
                                     {"--report", options.report},
                                     {"--stats", options.stats},
                                     {"--summary", options.summary},
                                     {"--metrics", options.metrics}}) {
    if (std::error_code ignored; looks_like_video(name) && fs::exists(name, ignored))
      throw UsageError(std::string(option) + " would replace the video " + name +
                       "; give it a file name of its own");
  }
}

void require_distinct(const Plan& plan, const std::vector<std::string>& inputs, const std::string& metrics) {
  std::map<std::string, const Job*> writers;
  std::vector<std::string> outputs{plan.shared.stats, plan.shared.summary, plan.shared.report, plan.trace,
                                   metrics};
  for (const Job& job : plan.jobs) {
    for (const std::string& video : job.outputs.videos()) {
      if (const auto [first, is_new] = writers.emplace(video, &job); !is_new && first->second != &job) {
        throw UsageError(first->second->input + " and " + job.input + " would both be written to " + video +
                         "; add {n} to the output's name");
      }
      outputs.push_back(video);
    }
    for (const auto member : kReports) outputs.push_back(job.outputs.*member);
  }
  std::erase(outputs, "");
  io::require_distinct_outputs(inputs, outputs);
}

/// A recording whose name holds times makes its own.
void make_folders(const std::string& pattern, const std::string& name, bool is_of_times) {
  std::error_code ignored;  // Opening the file reports it.
  if (is_template(pattern) && !io::is_url(name) && !(is_of_times && name.find('%') != std::string::npos))
    fs::create_directories(fs::path(name).parent_path(), ignored);
}

}  // namespace

std::vector<std::string> list_inputs(const VpipeOptions& options) {
  std::vector<std::string> inputs;
  for (const std::string& input : options.inputs) {
    if (std::error_code ignored; input == "-" || !fs::is_directory(input, ignored)) {
      inputs.push_back(input);
    } else if (std::ranges::all_of(options.outputs, is_template)) {
      std::ranges::move(videos_in(input), std::back_inserter(inputs));
    } else {
      throw Error(input + " is a directory; to convert its videos, write as in -o 'out/{name}.mp4'; " +
                  kImagesAdvice);
    }
  }
  if (std::ranges::count(inputs, "-") > 1) throw UsageError("standard input can be read only once");
  return inputs;
}

Plan plan_jobs(const VpipeOptions& options, const std::vector<std::string>& inputs, bool is_live) {
  const auto is_of_times = [&](const std::string& output) {
    return is_live && !io::is_url(output) && io::extension_of(output) != ".m3u8";
  };
  Destinations reports{{}, options.recon, options.stats, options.summary, {}, options.report};
  Plan plan;
  if (inputs.size() > 1) {
    require_templates(options, inputs);
    for (const auto member : kReports) {
      if (!is_template(reports.*member)) std::swap(plan.shared.*member, reports.*member);
    }
  }
  for (const std::string& input : inputs) {
    Job& job = plan.jobs.emplace_back(Job{static_cast<int>(plan.jobs.size()), input});
    for (const auto member : kReports) job.outputs.*member = fill_in(reports.*member, job);
    for (const std::string& output : options.outputs) {
      std::string& video =
          job.outputs.video.empty() ? job.outputs.video : job.outputs.more_videos.emplace_back();
      video = fill_in(output, job, is_of_times(output));
    }
  }
  plan.trace = fill_in(options.trace, plan.jobs.front());
  require_distinct(plan, inputs, options.metrics);
  require_no_video_replaced(options);
  for (const Job& job : plan.jobs) {
    for (const std::string& video : job.outputs.videos())
      is_live ? io::require_live_output(video, options.publishing)
              : io::require_container(video, options.writing);
  }
  for (const Job& job : plan.jobs) {
    for (const auto member : kReports) make_folders(reports.*member, job.outputs.*member, false);
    for (auto pattern = options.outputs.begin(); const std::string& video : job.outputs.videos())
      make_folders(*pattern++, video, is_of_times(video));
  }
  make_folders(options.trace, plan.trace, false);
  return plan;
}

}  // namespace vpipe::tools
