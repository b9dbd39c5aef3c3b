#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>

namespace vpipe::io {

/// Keeps a recording's segments within a size, by deleting the oldest.
///
/// A name proves nothing, so it deletes only what its ledger lists: a hidden file beside the segments, with a
/// line `"name" bytes` for each. The last line of a name counts, and -1 is a segment that was never closed.
class Retention {
 public:
  /// Takes over what earlier runs with this `pattern` left.
  Retention(const std::filesystem::path& pattern, std::int64_t most_bytes);

  void opened(const std::filesystem::path& segment);
  /// With 0 `bytes`, it was removed.
  void closed(const std::filesystem::path& segment, std::int64_t bytes);

  /// `open_bytes` are of the segments that are being written, which stay.
  void prune(std::int64_t open_bytes);

 private:
  struct Segment {
    std::string name;  ///< Relative to `folder_`.
    std::int64_t bytes;
  };

  void load();
  void append(const Segment& segment);
  void rewrite();
  [[nodiscard]] bool is_unchanged(const Segment& segment) const;

  std::filesystem::path folder_;
  std::filesystem::path ledger_;
  std::int64_t most_bytes_;
  std::deque<Segment> closed_;  ///< The oldest first.
  std::int64_t closed_bytes_ = 0;
  int open_ = 0;
  std::size_t lines_ = 0;
};

}  // namespace vpipe::io
