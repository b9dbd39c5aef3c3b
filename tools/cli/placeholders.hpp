// {name} and {n} in an output's name. Both calls throw `UsageError` for any other placeholder.
#pragma once

#include <string>

namespace vpipe::tools {

[[nodiscard]] bool is_template(const std::string& pattern);

/// Braces in `name` stay text.
[[nodiscard]] std::string filled_in(const std::string& pattern, const std::string& name, int number);

}  // namespace vpipe::tools
