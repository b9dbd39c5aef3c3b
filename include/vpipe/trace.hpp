// A timeline of all encoders of the process, as JSON that Perfetto opens.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "vpipe/c/export.h"

namespace vpipe {

/// Records from its construction to `close`. A process has one at a time; start it before the first frame.
class VPIPE_API Trace {
 public:
  /// `write` gets the text in pieces, on a thread of the trace's own. If it is too slow, events are left out;
  /// the encoders never wait for it. Throws `UsageError` if another trace is open.
  explicit Trace(std::function<void(std::string_view)> write);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Closes it, and ignores a failure.
  ~Trace();

  /// Blocks until the text is whole, and throws what `write` threw. Returns how many events were left out.
  std::int64_t close();

  /// Whether a frame has been submitted since it was opened. Any thread.
  [[nodiscard]] bool has_frames() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Shows its own lifetime on this thread's track, and as an NVTX range once a GPU is in use. With no trace
/// open it costs a few nanoseconds. Both names must be string literals; a thread keeps its first.
class VPIPE_API TraceScope {
 public:
  TraceScope(const char* thread, const char* name);
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 protected:
  const char* thread_;
  const char* name_;
  std::chrono::steady_clock::time_point begin_{};  ///< Zero if there is nothing to record.

 private:
  void (*end_range_)() = nullptr;
};

}  // namespace vpipe
