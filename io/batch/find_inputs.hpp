#pragma once

#include <string>
#include <vector>

namespace vpipe::io {

struct FoundInput {
  std::string source;                       ///< It may hold a password.
  std::size_t path_at = std::string::npos;  ///< See `placeholders_of`.
};

/// Returns the videos in a folder or a glob, in the order of their names. If it is one video of stills, or is
/// any other input, the list is empty. `has_templates` says that each video can have its own output.
[[nodiscard]] std::vector<FoundInput> videos_of(const std::string& input, bool has_templates, bool recursive);

/// Whether the inputs are the frames of one video, as when the shell has expanded `frames/*`. That may bring
/// their sidecar files too.
[[nodiscard]] bool are_stills(const std::vector<std::string>& inputs);

/// Returns the names that a text file has on its lines, or between NULs. Throws `Error` if there are none.
[[nodiscard]] std::vector<FoundInput> read_input_list(const std::string& list);

}  // namespace vpipe::io
