#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "vpipe/export.h"
#include "vpipe/io/output_file.hpp"
#include "vpipe/trace.hpp"

namespace vpipe::io {

/// A `Trace` in a file. A run that fails or is killed needs its trace most, so it takes its name whenever it
/// ends, unless no frame was submitted.
class VPIPE_API TraceFile {
 public:
  /// With an empty `path` it does nothing. Throws `Error` if that cannot be written.
  explicit TraceFile(const std::string& path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// Closes it, and logs a failure.
  ~TraceFile();

  /// Blocks until it is whole. Throws `Error` if it could not be written. Any thread.
  void close();

 private:
  void close_or_warn();

  std::mutex mutex_;
  std::optional<OutputFile> file_;
  std::optional<Trace> trace_;
  bool is_closed_ = false;
  std::optional<BeforeDiscarding> rescue_;
};

}  // namespace vpipe::io
