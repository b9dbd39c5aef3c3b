#pragma once

#include <cstdint>
#include <filesystem>

#include "io/files/written_files.hpp"

namespace vpipe::io {

/// Keeps a recording's segments within a size, by deleting the oldest in its ledger.
class Retention {
 public:
  /// Takes over what earlier runs with this `pattern` left.
  Retention(const std::filesystem::path& pattern, std::int64_t most_bytes);

  [[nodiscard]] WrittenFiles& written_files() { return written_; }

  /// `open_bytes` are of the segments that are being written, which stay.
  void prune(std::int64_t open_bytes);

 private:
  WrittenFiles written_;
  std::int64_t most_bytes_;
};

}  // namespace vpipe::io
