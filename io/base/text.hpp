#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vpipe::io {

/// Joins the words with `separator`. None of them may be empty.
template <class Words>
[[nodiscard]] std::string joined(const Words& words, std::string_view separator = ", ") {
  std::string list;
  for (const auto& word : words) list.append(list.empty() ? "" : separator).append(word);
  return list;
}

/// Returns what messages call an input. The result holds no password.
[[nodiscard]] std::string input_name(const std::string& input);

/// Formats a time as in "12.3 s".
[[nodiscard]] std::string seconds_text(std::int64_t microseconds);

/// Formats a picture's size as in "1280x720".
[[nodiscard]] std::string size_text(int width, int height);

}  // namespace vpipe::io
