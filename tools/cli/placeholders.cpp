#include "tools/cli/placeholders.hpp"

#include <filesystem>
#include <string_view>

#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::tools {
namespace {

/// Braces are text in a URL's login and query, and in the name of a folder that exists.
bool is_plain_text(const std::string& pattern, std::size_t at) {
  if (io::is_url(pattern))
    return pattern.find('@', at) != std::string::npos || pattern.find_first_of("?#") < at;
  const std::size_t slash = pattern.find('/', at);
  std::error_code ignored;
  return slash != std::string::npos && std::filesystem::is_directory(pattern.substr(0, slash), ignored);
}

}  // namespace

std::string with_percents_doubled(const std::string& text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == '%' ? 2 : 1, c);
  return doubled;
}

bool is_template(const std::string& pattern) {
  return filled_in(pattern, "a", 0) != filled_in(pattern, "b", 1);
}

std::string filled_in(const std::string& pattern, const std::string& name, int number) {
  std::string filled;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::string_view rest = std::string_view(pattern).substr(at);
    const std::size_t end = rest[0] == '{' ? rest.find_first_of("{}/", 1) : std::string_view::npos;
    const bool is_closed = end != std::string_view::npos && rest[end] == '}';
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    const std::string_view word = rest.substr(0, is_closed ? end + 1 : is_doubled ? 2 : 1);
    if (word == "{name}" || word == "{n}") {
      filled += word == "{n}" ? std::to_string(number) : name;
    } else if (word.size() == 1 || is_plain_text(pattern, at)) {
      filled += word;
    } else if (is_doubled) {
      filled += word[0];
    } else {
      throw UsageError(io::shown_name(pattern) + " has the unknown placeholder " + std::string(word) +
                       "; there are {name} and {n}, and {{ and }} stand for braces");
    }
    at += word.size();
  }
  return filled;
}

}  // namespace vpipe::tools
