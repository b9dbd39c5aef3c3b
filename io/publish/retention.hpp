#pragma once

#include <cstdint>
#include <filesystem>

#include "io/files/written_files.hpp"

namespace vpipe::io {

/// Keeps a recording's segments within a size, by deleting the oldest of those that vpipe wrote.
class Retention {
 public:
  /// Takes over what earlier runs with this `pattern` left.
  Retention(const std::filesystem::path& pattern, std::int64_t most_bytes);

  [[nodiscard]] WrittenFiles& written_files() { return written_; }

  /// `open_bytes` is the size of the segments that are being written, which are never deleted.
  void prune(std::int64_t open_bytes);

 private:
  WrittenFiles written_;
  std::int64_t most_bytes_;
};

}  // namespace vpipe::io
