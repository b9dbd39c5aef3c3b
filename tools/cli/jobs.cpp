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
constexpr std::array kMembers{&Destinations::video, &Destinations::recon, &Destinations::stats,
                              &Destinations::summary};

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

std::vector<std::string> list_inputs(const VpipeOptions& options) {
  std::vector<std::string> inputs;
  for (const std::string& input : options.inputs) {
    if (std::error_code ignored; input == "-" || !fs::is_directory(input, ignored)) {
      inputs.push_back(input);
    } else if (is_template(options.output)) {
      std::ranges::move(videos_in(input), std::back_inserter(inputs));
    } else {
      throw Error(input + " is a directory; to convert its videos, write as in -o 'out/{name}.mp4'; " +
                  kImagesAdvice);
    }
  }
  if (std::ranges::count(inputs, "-") > 1) throw UsageError("standard input can be read only once");
  return inputs;
}

std::string stem_of(const std::string& input) {
  if (input == "-") return "stdin";
  if (std::error_code ignored; !io::is_url(input)) {
    // Numbered images go by what precedes the number, or else by their folder.
    std::string stem = fs::path(input).stem();
    if (fs::exists(input, ignored) || stem.find('%') == std::string::npos) return stem;
    const std::string prefix = stem.substr(0, stem.substr(0, stem.find('%')).find_last_not_of("-_. ") + 1);
    return !prefix.empty()
               ? prefix
               : fs::weakly_canonical(fs::absolute(input), ignored).parent_path().filename().string();
  }
  const std::string url = io::without_passwords(input);
  return fs::path(url.substr(0, url.find_first_of("?#"))).stem();
}

/// In one pass, so that braces in an input's name stay text.
std::string fill_in(std::string_view pattern, const Job& job) {
  std::string name;
  while (!pattern.empty()) {
    const bool by_name = pattern.starts_with(kName);
    const bool by_number = pattern.starts_with(kNumber);
    name += by_name     ? stem_of(job.input)
            : by_number ? std::to_string(job.number)
                        : std::string(1, pattern[0]);
    pattern.remove_prefix(by_name ? kName.size() : by_number ? kNumber.size() : 1);
  }
  return name;
}

void require_templates(const VpipeOptions& options, const std::vector<std::string>& inputs) {
  const std::string several =
      "with several inputs (" + inputs[0] + ", " + inputs[1] + (inputs.size() > 2 ? ", ...)" : ")");
  if (!is_template(options.output)) {
    throw UsageError(several + ", -o needs {name} or {n}, as in 'out/{name}.mp4'; " + kImagesAdvice);
  }
  if (!options.recon.empty() && !is_template(options.recon))
    throw UsageError(several + ", --recon needs {name} or {n}");
}

void require_distinct(const Plan& plan, const std::vector<std::string>& inputs) {
  std::map<std::string, const Job*> writers;
  std::vector<std::string> outputs{plan.shared.stats, plan.shared.summary};
  for (const Job& job : plan.jobs) {
    if (const auto [first, is_new] = writers.emplace(job.outputs.video, &job); !is_new) {
      throw UsageError(first->second->input + " and " + job.input + " would both be written to " +
                       job.outputs.video + "; add {n} to the output's name");
    }
    for (const auto member : kMembers) outputs.push_back(job.outputs.*member);
  }
  std::erase(outputs, "");
  io::require_distinct_outputs(inputs, outputs);
}

}  // namespace

Plan plan_jobs(const VpipeOptions& options) {
  const std::vector<std::string> inputs = list_inputs(options);
  Destinations patterns{options.output, options.recon, options.stats, options.summary};
  Plan plan;
  if (inputs.size() > 1) {
    require_templates(options, inputs);
    for (const auto member : kMembers) {
      if (!is_template(patterns.*member)) std::swap(plan.shared.*member, patterns.*member);
    }
  }
  for (const std::string& input : inputs) {
    Job& job = plan.jobs.emplace_back(Job{static_cast<int>(plan.jobs.size()), input});
    for (const auto member : kMembers) job.outputs.*member = fill_in(patterns.*member, job);
  }
  require_distinct(plan, inputs);
  for (const Job& job : plan.jobs) io::require_container(job.outputs.video, options.writing);

  for (const Job& job : plan.jobs) {
    for (const auto member : kMembers) {
      std::error_code ignored;  // Opening the file reports it.
      if (is_template(patterns.*member))
        fs::create_directories(fs::path(job.outputs.*member).parent_path(), ignored);
    }
  }
  return plan;
}

}  // namespace vpipe::tools
