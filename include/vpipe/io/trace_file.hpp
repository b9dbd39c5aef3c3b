#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/io/output_file.hpp"
#include "vpipe/trace.hpp"

namespace vpipe::io {

/// Writes a `Trace` to a file. A run that fails or is killed needs its trace most, so the file is published
/// however the run ends, unless no frame was submitted.
class VPIPE_API TraceFile {
 public:
  /// With an empty `path` the trace does nothing. Throws `Error` if `path` cannot be written.
  explicit TraceFile(const std::string& path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// Closes the file, and logs a failure instead of throwing.
  ~TraceFile();

  /// Blocks until the file is whole. Throws `Error` if it could not be written. Any thread may call it.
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
