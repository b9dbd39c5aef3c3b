// An interrupted run may leave a part of a video under the output's name. An extended attribute tells it from
// a finished one, where the file system has those.
#pragma once

#include <sys/xattr.h>

#include <filesystem>

namespace vpipe::io {

inline constexpr const char* kPartAttribute = "user.vpipe.part";

inline void mark_as_part(const std::filesystem::path& file) {
  setxattr(file.c_str(), kPartAttribute, "1", 1, 0);
}

[[nodiscard]] inline bool is_marked_as_part(const std::filesystem::path& file) {
  return getxattr(file.c_str(), kPartAttribute, nullptr, 0) >= 0;
}

}  // namespace vpipe::io
