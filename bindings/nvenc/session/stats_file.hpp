#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "vpipe/encoder.hpp"

namespace vpipe::nvenc {

/// Appends one session's rows to the file that VPIPE_STATS names. Other sessions and processes may be doing
/// the same, so each takes a stream number that the file does not have yet.
class StatsFile {
 public:
  /// Null if the variable is unset. Throws `Error` if the file cannot be written, or holds something else.
  [[nodiscard]] static std::unique_ptr<StatsFile> open();

  explicit StatsFile(std::string path);

  /// If this fails, it warns and writes no more rows, since the video matters more.
  void write(const Packet& packet);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void append(const std::string& line);
  [[nodiscard]] int unused_stream();

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::optional<int> stream_;
};

}  // namespace vpipe::nvenc
