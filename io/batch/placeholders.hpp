#pragma once

#include <string>

namespace vpipe::io {

/// What the placeholders of vpipe/io/job_list.hpp stand for.
struct Placeholders {
  std::string name;
  std::string path;
  std::string extension;
  std::string number;
  std::string clip = "{clip}";
  std::string rendition = "{rendition}";

  /// Keeps the input's percent signs text in a pattern for `strftime`.
  void double_percents();
};

/// Returns what `{name}` stands for.
[[nodiscard]] std::string stem_of(const std::string& source);

/// `{path}` starts at `path_at` in `source`. With `npos`, it is `{name}`.
[[nodiscard]] Placeholders placeholders_of(const std::string& source, std::size_t path_at, int number);

/// Also turns {{ and }} into braces. Throws `UsageError` for an unknown placeholder.
[[nodiscard]] std::string filled_in(const std::string& pattern, const Placeholders& values);

[[nodiscard]] bool has_clip(const std::string& pattern);
[[nodiscard]] bool has_rendition(const std::string& pattern);

}  // namespace vpipe::io
