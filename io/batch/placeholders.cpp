#include "io/batch/placeholders.hpp"

#include <filesystem>
#include <map>
#include <string_view>

#include "vpipe/error.hpp"
#include "vpipe/io/feed_input.hpp"
#include "vpipe/io/job_list.hpp"
#include "vpipe/io/names.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

/// Braces are text in a URL's login and query, and in the name of a folder that exists.
bool is_plain_text(const std::string& pattern, std::size_t at) {
  if (is_url(pattern)) return pattern.find('@', at) != std::string::npos || pattern.find_first_of("?#") < at;
  const std::size_t slash = pattern.find('/', at);
  std::error_code ignored;
  return slash != std::string::npos && std::filesystem::is_directory(pattern.substr(0, slash), ignored);
}

}  // namespace

void Placeholders::double_percents() {
  for (std::string* text : {&name, &path, &extension}) {
    std::string doubled;
    for (const char c : *text) doubled.append(c == '%' ? 2 : 1, c);
    *text = doubled;
  }
}

std::string stem_of(const std::string& source) {
  const std::string input = local_name(source);
  if (input == "-") return "stdin";
  if (is_camera(input)) return fs::path(input.substr(0, input.find('?'))).filename();
  if (is_url(input)) return plain_stem(input);
  // Stills go by what precedes their number or wildcard, or else by their folder.
  std::error_code ignored;
  const auto name_of = [&](const fs::path& folder) {
    return fs::weakly_canonical(fs::absolute(folder / "x"), ignored).parent_path().filename().string();
  };
  if (fs::is_directory(input, ignored)) return name_of(input);
  std::string whole = fs::path(input).stem();
  const std::size_t variable = whole.find_first_of(is_glob(input) ? "*?[" : "%");
  if (fs::exists(input, ignored) || variable == std::string::npos) return whole;
  const std::string prefix = whole.substr(0, whole.substr(0, variable).find_last_not_of("-_. ") + 1);
  return !prefix.empty() ? prefix : name_of(fs::path(input).parent_path());
}

Placeholders placeholders_of(const std::string& source, std::size_t path_at, int number) {
  const std::string name = stem_of(source);
  const std::string extension = is_remote(source) ? "" : fs::path(source).extension();
  // A listed name may be absolute, or may climb, and no output may follow it out of the outputs' folder.
  fs::path folders;
  if (path_at != std::string::npos) {
    for (const fs::path& part :
         fs::path(source.substr(path_at)).parent_path().lexically_normal().relative_path()) {
      if (part != ".." && part != ".") folders /= part;
    }
  }
  return {name, folders / name, extension.substr(extension.empty() ? 0 : 1), std::to_string(number)};
}

bool is_template(const std::string& pattern) {
  return plain_name(pattern) != filled_in(pattern, {"b", "b", "", "1"});
}

std::string plain_name(const std::string& pattern) {
  return filled_in(pattern, {"", "", "", "0"});
}

bool has_clip(const std::string& pattern) {
  return plain_name(pattern) != filled_in(pattern, {"", "", "", "0", ""});
}

bool has_rendition(const std::string& pattern) {
  return plain_name(pattern) != filled_in(pattern, {"", "", "", "0", "{clip}", ""});
}

std::string filled_in(const std::string& pattern, const Placeholders& values) {
  const std::map<std::string_view, const std::string&> known{
      {"{name}", values.name}, {"{path}", values.path}, {"{ext}", values.extension},
      {"{n}", values.number},  {"{clip}", values.clip}, {"{rendition}", values.rendition}};
  std::string filled;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::string_view rest = std::string_view(pattern).substr(at);
    const std::size_t end = rest[0] == '{' ? rest.find_first_of("{}/", 1) : std::string_view::npos;
    const bool is_closed = end != std::string_view::npos && rest[end] == '}';
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    const std::string_view word = rest.substr(0, is_closed ? end + 1 : is_doubled ? 2 : 1);
    if (known.contains(word)) {
      filled += known.at(word);
    } else if (word.size() == 1 || is_plain_text(pattern, at)) {
      filled += word;
    } else if (is_doubled) {
      filled += word[0];
    } else {
      throw UsageError(
          shown_name(pattern) + " has the unknown placeholder " + std::string(word) +
          "; there are {name}, {path}, {ext}, {n}, {clip} and {rendition}, and {{ and }} stand for braces");
    }
    at += word.size();
  }
  return filled;
}

}  // namespace vpipe::io
