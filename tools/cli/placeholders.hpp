// {name} and {n} in an output's name. Both calls throw `UsageError` for any other placeholder.
#pragma once

#include <string>

namespace vpipe::tools {

[[nodiscard]] bool is_template(const std::string& pattern);

/// Braces in `name` stay text.
[[nodiscard]] std::string filled_in(const std::string& pattern, const std::string& name, int number);

/// Escapes `text`, so that it stands for itself in a pattern of times or numbers.
[[nodiscard]] std::string with_percents_doubled(const std::string& text);

}  // namespace vpipe::tools
