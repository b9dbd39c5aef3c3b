#pragma once

// What the pipeline calls to fill the open `Trace`.

#include <span>

#include "src/profile/trace_event.hpp"
#include "vpipe/trace.hpp"

namespace vpipe {

[[nodiscard]] bool is_tracing();

/// Records all of the events, or none if the queue is full. Any thread may call it, and it never waits for
/// the writing.
void record(std::span<const TraceEvent> events);

/// A profiler's own ranges, which scopes open too.
struct RangeMarker {
  void (*begin)(const char* name);
  void (*end)();
};

/// `marker` must live as long as the process.
void set_range_marker(const RangeMarker& marker);

/// A scope that a frame's arrow passes through.
class FrameScope : TraceScope {
 public:
  FrameScope(const char* thread, const char* name, TraceEvent::Kind arrow, int stream, std::int64_t frame)
      : TraceScope(thread, name), arrow_(arrow), stream_(stream), frame_(frame) {}
  FrameScope(const FrameScope&) = delete;
  FrameScope& operator=(const FrameScope&) = delete;
  ~FrameScope();

 private:
  TraceEvent::Kind arrow_;
  int stream_;
  std::int64_t frame_;
};

}  // namespace vpipe
