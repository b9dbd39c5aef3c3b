#include "tools/cli/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "tools/cli/placeholders.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::tools {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::string& input) {
  std::error_code ignored;
  return input != "-" && fs::is_directory(input, ignored);
}

/// Returns the videos that a folder or a glob stands for, if that is not one video of stills. Any other name
/// stands for itself.
std::vector<std::string> sources_of(const std::string& input, bool has_templates) {
  std::vector<std::string> videos;
  if (is_folder(input) && has_templates) {
    videos = io::videos_in(input);
  } else if (io::is_glob(input) && !io::is_camera(input)) {
    videos = io::files_in(input);
    const bool has_stills = std::ranges::any_of(videos, io::looks_like_still);
    if (has_stills) std::erase_if(videos, std::not_fn(io::looks_like_moving_picture));
    if (has_stills && !has_templates) videos.clear();
    std::ranges::sort(videos);
  }
  return videos.empty() ? std::vector{input} : videos;
}

/// Whether the inputs are the frames of one video, as when the shell has expanded `frames/*`. That may bring
/// their sidecar files too.
bool are_stills(const std::vector<std::string>& inputs) {
  const auto may_be_among_them = [](const std::string& input) {
    std::error_code ignored;
    return is_folder(input) || (fs::is_regular_file(input, ignored) && !io::looks_like_moving_picture(input));
  };
  return std::ranges::count_if(inputs, io::looks_like_still) > 1 &&
         std::ranges::all_of(inputs, may_be_among_them);
}

Input joined_stills(const VpipeOptions& options) {
  const std::string name = io::glob_like(*std::ranges::find_if(options.inputs, io::looks_like_still));
  return {name, &options, io::stills_among(name, options.inputs)};
}

}  // namespace

std::string Input::shown() const {
  return options->name.empty() ? io::shown_name(source) : options->name;
}

std::string Input::stem() const {
  const std::string input = io::local_name(source);
  if (!options->name.empty()) return options->name;
  if (input == "-") return "stdin";
  if (io::is_camera(input)) return fs::path(input.substr(0, input.find('?'))).filename();
  if (io::is_url(input)) return io::plain_stem(input);
  // Stills go by what precedes their number or wildcard, or else by their folder.
  std::error_code ignored;
  const auto name_of = [&](const fs::path& folder) {
    return fs::weakly_canonical(fs::absolute(folder / "x"), ignored).parent_path().filename().string();
  };
  if (is_folder(input)) return name_of(input);
  std::string whole = fs::path(input).stem();
  const std::size_t variable = whole.find_first_of(io::is_glob(input) ? "*?[" : "%");
  if (fs::exists(input, ignored) || variable == std::string::npos) return whole;
  const std::string prefix = whole.substr(0, whole.substr(0, variable).find_last_not_of("-_. ") + 1);
  return !prefix.empty() ? prefix : name_of(fs::path(input).parent_path());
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

}  // namespace vpipe::tools
