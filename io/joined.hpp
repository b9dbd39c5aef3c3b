#pragma once

#include <string>
#include <string_view>

namespace vpipe::io {

/// None of the words may be empty.
template <class Words>
[[nodiscard]] std::string joined(const Words& words, std::string_view separator = ", ") {
  std::string list;
  for (const auto& word : words) list.append(list.empty() ? "" : separator).append(word);
  return list;
}

}  // namespace vpipe::io
