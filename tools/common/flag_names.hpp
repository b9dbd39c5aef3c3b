#pragma once

#include <string>

namespace vpipe::tools {

/// Returns a message of the libraries with the program's flags in place of the settings that it names in
/// backticks. So `keep_bytes` becomes --keep, and `hdr = keep` becomes --hdr keep.
[[nodiscard]] std::string with_flags(const std::string& message);

}  // namespace vpipe::tools
