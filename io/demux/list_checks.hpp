#pragma once

#include <optional>
#include <string>

namespace vpipe::io {

[[noreturn]] void refuse_disguised_list(const std::string& name);

/// FFmpeg ends a concat list at a member that is missing, and passes over many that are cut off. This throws
/// `Error` for the first kind. For the second it returns the first one and its fault, as in "a.ts, which is
/// empty".
[[nodiscard]] std::optional<std::string> check_list(const std::string& list);

}  // namespace vpipe::io
