#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>

#include "io/files/file_names.hpp"
#include "io/files/written_files.hpp"
#include "vpipe/io/feed_output.hpp"

namespace vpipe::io {

/// Keeps a recording's segments within a size and an age, by deleting the oldest of those that vpipe wrote.
/// Age is watched by a thread of its own, since an output does nothing while its source is down.
class Retention {
 public:
  /// Takes over what earlier runs with this `pattern` left, and deletes what is beyond the limits.
  Retention(const std::filesystem::path& pattern, const PublishOptions& options);

  /// Does what `create_new_file` does, at a moment when no deletion can take an empty folder from under it.
  [[nodiscard]] NewFile create(const std::filesystem::path& name, int first_number);
  /// See `WrittenFiles`.
  void record(const std::filesystem::path& file, bool is_open);
  void forget(const std::filesystem::path& file);

  /// Holds the limit of size. `open_bytes` is the size of the segments that are being written, which are
  /// never deleted.
  void prune(std::int64_t open_bytes);

 private:
  void expire();
  void watch(const std::stop_token& stop);

  std::optional<std::int64_t> most_bytes_;
  std::optional<double> most_seconds_;
  std::mutex mutex_;
  WrittenFiles written_;
  std::jthread watcher_;
};

}  // namespace vpipe::io
