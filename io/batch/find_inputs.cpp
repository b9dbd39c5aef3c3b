#include "io/batch/find_inputs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>

#include "io/base/ffmpeg.hpp"
#include "io/base/text.hpp"
#include "io/files/links.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/feed_input.hpp"
#include "vpipe/io/names.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::string& input) {
  std::error_code ignored;
  return input != "-" && fs::is_directory(input, ignored);
}

bool holds_only_folders(const std::string& folder) {
  const std::vector<std::string> names = files_in(folder);
  return !names.empty() && std::ranges::all_of(names, is_folder);
}

/// Finds the videos at any depth. It follows links to folders, except to one that it is already in.
class FolderWalk {
 public:
  explicit FolderWalk(const std::string& root) : path_at_(root.size()) {
    walk(root);
    if (videos.empty()) throw Error("there is no video in " + root + " or below it");
    if (others_ > 0)
      spdlog::info("{}: passed over {} not named like videos, such as {}", root,
                   others_ == 1 ? "1 file" : std::to_string(others_) + " files", example_);
  }

  std::vector<FoundInput> videos;

 private:
  void walk(const std::string& folder) {  // NOLINT(misc-no-recursion): as deep as the folders are.
    std::error_code ignored;
    if (std::ranges::any_of(inside_,
                            [&](const std::string& outer) { return fs::equivalent(outer, folder, ignored); }))
      return;
    std::vector<std::string> names;
    try {
      names = files_in(folder);
    } catch (const Error&) {
      if (inside_.empty()) throw;
      videos.push_back({folder, path_at_});  // Its job fails with the same error, and the others go on.
    }
    std::ranges::sort(names);
    inside_.push_back(folder);
    const bool takes_webp = std::ranges::none_of(names, looks_like_video);
    for (std::string& name : names) {
      if (is_folder(name)) {
        walk(name);
      } else if (!fs::is_other(name, ignored) &&
                 (takes_webp ? looks_like_moving_picture(name) : looks_like_video(name))) {
        videos.push_back({std::move(name), path_at_});
      } else if (others_++ == 0) {
        example_ = name;
      }
    }
    inside_.pop_back();
  }

  std::size_t path_at_;
  std::vector<std::string> inside_;
  std::int64_t others_ = 0;
  std::string example_;
};

/// Editors and spreadsheets add spaces, quotes and comments, which count as such unless a file has that name.
std::string listed_name(std::string line) {
  if (line.empty() || is_taken(line)) return line;
  line.erase(line.find_last_not_of(" \t\r") + 1);
  line.erase(0, line.find_first_not_of(" \t"));
  if (is_taken(line)) return line;
  if (line.size() > 2 && line.front() == line.back() && (line[0] == '"' || line[0] == '\''))
    return line.substr(1, line.size() - 2);
  return line.starts_with('#') ? "" : line;
}

}  // namespace

std::vector<FoundInput> videos_of(const std::string& input, bool has_templates, bool recursive) {
  std::vector<std::string> names;
  std::size_t path_at = input.size();
  if (is_folder(input) && recursive) return FolderWalk(input).videos;
  if (is_folder(input) && has_templates) {
    names = videos_in(input);
    if (names.empty() && holds_only_folders(input))
      throw Error(input + " holds only folders; `recursive` looks into them");
  } else if (is_glob(input) && !is_camera(input)) {
    names = files_in(input);
    const bool has_stills = std::ranges::any_of(names, looks_like_still);
    if (has_stills) std::erase_if(names, std::not_fn(looks_like_moving_picture));
    if (has_stills && !has_templates) names.clear();
    std::ranges::sort(names);
    path_at = input.rfind('/', input.find_first_of("*?[")) + 1;
  }
  std::vector<FoundInput> videos;
  videos.reserve(names.size());
  for (std::string& name : names) videos.push_back({std::move(name), path_at});
  return videos;
}

bool are_stills(const std::vector<std::string>& inputs) {
  const auto may_be_among_them = [](const std::string& input) {
    std::error_code ignored;
    return is_folder(input) || (fs::is_regular_file(input, ignored) && !looks_like_moving_picture(input));
  };
  return std::ranges::count_if(inputs, looks_like_still) > 1 &&
         std::ranges::all_of(inputs, may_be_among_them);
}

std::vector<FoundInput> read_input_list(const std::string& list) {
  std::ifstream file;
  if (list != "-") file.open(list, std::ios::binary);
  if (list != "-" && (!file || is_folder(list))) check(AVERROR(file ? EISDIR : errno), "cannot read " + list);
  std::istream& text = list == "-" ? std::cin : file;
  const std::string name = input_name(list);
  if (text.peek() == 0xff || text.peek() == 0xfe) throw Error(name + " is in UTF-16; save it as UTF-8");
  if (looks_like_video(list)) throw UsageError(name + " is a video, and no list of inputs");
  std::vector<FoundInput> inputs;
  std::string line;
  for (char letter = 0; text; line.clear()) {
    while (text.get(letter) && letter != '\n' && letter != '\r' && letter != '\0') line += letter;
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (std::string source = listed_name(line); !source.empty()) {
      const std::size_t path_at = is_url(source) ? std::string::npos : 0;
      inputs.push_back({source == "-" ? "./-" : std::move(source), path_at});
    }
  }
  if (inputs.empty()) throw Error(name + " lists no input");
  return inputs;
}

}  // namespace vpipe::io
