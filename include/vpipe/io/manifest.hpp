#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {

/// One line of a manifest, which describes a video file or a failure.
struct ManifestEntry {
  struct Output {
    WrittenVideo video;
    VideoFormat format;
    Reader::InputInfo input;
    std::string rendition;
    std::string thumbnail;
    bool is_complete;
  };

  std::string source;
  std::string target;  ///< The name of the job's first video, with `{clip}` left in it.
  std::vector<std::string> changes{};
  std::optional<Output> output{};
  std::optional<std::string> error{};
};

/// A file of JSON lines that grows as outputs get their names. It is never replaced, so it describes what
/// several runs have left, and several processes may add to it at once. Any thread may call it.
class VPIPE_API Manifest {
 public:
  /// Makes the file and its folder if need be. Throws `Error` if it cannot be written, or if it is another
  /// kind of file. The name "-" is standard output.
  explicit Manifest(std::string path);

  /// Call it when a run has ended. It removes each line that a later one has outdated: that of a file which
  /// was written again, of a clip that its input no longer has, and of a failure that was tried again. It
  /// also removes a line that a crash has torn.
  void compact();

  void add(const ManifestEntry& entry);
  /// Blocks until all lines are on the disk.
  void sync();

 private:
  std::string path_;
  bool is_file_;
  std::mutex mutex_;
};

}  // namespace vpipe::io
