#include "io/files/input_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <regex>
#include <set>
#include <sstream>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_text.hpp"
#include "io/files/links.hpp"
#include "io/files/still_names.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

std::string next_token(const char*& cursor) {
  const std::unique_ptr<char, decltype(&av_free)> token(av_get_token(&cursor, " \t\r\n"), av_free);
  if (!token) throw std::bad_alloc();
  return token.get();
}

std::optional<std::string> concat_member(const std::string& line) {
  const char* cursor = line.c_str();
  return next_token(cursor) == "file" ? std::optional(next_token(cursor)) : std::nullopt;
}

std::optional<std::string> hls_member(const std::string& line) {
  constexpr std::string_view kAttribute = "URI=\"";
  if (!line.starts_with('#')) return line.substr(0, line.find_last_not_of(" \t\r") + 1);
  if (line.find(kAttribute) == std::string::npos) return std::nullopt;
  const auto start = line.find(kAttribute) + kAttribute.size();
  return line.substr(start, line.find('"', start) - start);
}

/// A manifest's templates count up to what exists, so every file that fits one is taken for a member.
std::vector<std::string> dash_members(const fs::path& manifest) {
  static const std::regex reference(
      R"re((<BaseURL[^>]{0,200}>|(media|initialization|sourceURL)=")([^<"]{1,1000}))re");
  static const std::regex variable(R"(\$[^$]*\$)");
  const std::string text = text_of_file(manifest);
  std::vector<std::string> members;
  for (std::sregex_iterator match(text.begin(), text.end(), reference), end; match != end; ++match) {
    const fs::path shape = manifest.parent_path() / std::regex_replace(match->str(3), variable, "*");
    if (shape.string().find('*') == std::string::npos) {
      members.push_back(shape);
      continue;
    }
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder_of(shape), ignored)) {
      if (fnmatch(shape.filename().c_str(), entry.path().filename().c_str(), 0) == 0)
        members.push_back(entry.path());
    }
  }
  return members;
}

}  // namespace

ListKind list_kind_of(const std::string& path) {
  const std::string start = text_of_file(path, 1024);
  if (start.starts_with("ffconcat version")) return ListKind::concat;
  if (start.starts_with("#EXTM3U")) return ListKind::hls;
  const bool is_manifest = start.find("<MPD") < start.find('\0');
  return is_manifest ? ListKind::dash : ListKind::none;
}

bool is_open_playlist(const std::string& path) {
  const std::string text = list_kind_of(path) == ListKind::hls ? text_of_file(path) : "";
  return text.find("#EXTINF") != std::string::npos && text.find("#EXT-X-ENDLIST") == std::string::npos;
}

bool is_named_as_list(const std::string& path) {
  return av_match_ext(path.c_str(), "m3u8,m3u,mpd,ffconcat,ffcat,concat,txt,lst,list") != 0;
}

const std::string& formats_without_lists() {
  static const std::string names = [] {
    std::string all;
    void* place = nullptr;
    while (const AVInputFormat* format = av_demuxer_iterate(&place)) {
      if (av_match_name(format->name, "concat,hls,dash,imf") == 0) all.append(format->name) += ',';
    }
    return all;
  }();
  return names;
}

std::vector<std::string> members_of(const std::string& list) {
  const ListKind kind = list_kind_of(list);
  if (kind == ListKind::none) return {};
  if (kind == ListKind::dash) return dash_members(list);
  std::vector<std::string> members;
  std::ifstream lines(list);
  for (std::string line; std::getline(lines, line);) {
    auto name = kind == ListKind::concat ? concat_member(line) : hls_member(line);
    if (!name || name->empty() || is_remote(*name) || name->starts_with("data:")) continue;
    if (name->starts_with("file:")) name->erase(0, std::string_view("file:").size());
    members.push_back(fs::path(list).parent_path() / *name);
  }
  return members;
}

std::vector<std::string> files_of(const std::string& input) {
  if (is_remote(input)) return {};
  std::vector<std::string> files{local_name(input)};
  if (!is_named_as_list(input) && !is_image_pattern(files[0])) return files;
  std::set<fs::path> lists;  // A list may name itself.
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string file = files[i];
    if (i == 0 ? is_image_pattern(file) : is_numbered_pattern(file)) {
      std::ranges::move(images_of(file), std::back_inserter(files));
      if (i == 0) break;
    } else if (list_kind_of(file) != ListKind::none && lists.insert(follow_links(file)).second) {
      std::ranges::move(members_of(file), std::back_inserter(files));
    }
  }
  return files;
}

}  // namespace vpipe::io
