#pragma once

// Every launch writes down when it ran. Stage times, utilization and traces all come from these spans.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "src/base/clock.hpp"
#include "vpipe/stats.hpp"

namespace vpipe::gpu {

/// When a launch ran, on the GPU's clock. A span needs no clearing between launches, because `end` only grows
/// and `running` returns to 0.
struct Span {
  std::int64_t begin;
  std::int64_t end;
  int running;  ///< The timed warps that have yet to finish; negative if some did before `begin` was written.
};
static_assert(sizeof(Span) == 24);

/// Adds up the spans of launches that run one after another, with no help from the host. It starts as zeros.
struct BusyClock {
  Span last;
  std::int64_t nanoseconds;
};

/// Queues a kernel that adds the last launch's span to the clock.
void add_last_span(BusyClock* clock, cudaStream_t stream);

/// A GPU's spans are a ring. No batch starts unless its spans are clear of those in flight.
inline constexpr int kSpanRing = 2048;

/// The member of `StageTimes` that a launch counts towards.
using Stage = std::optional<double> StageTimes::*;

/// Hands out one batch's spans, and remembers which of its frames each was for.
struct Timeline {
  struct Entry {
    Stage stage;  ///< Null for a launch that is none of ours.
    int first_frame;
    int frames;
    int custom_stage = 0;
    const char* kernel = nullptr;   ///< Its type's mangled name.
    cudaStream_t stream = nullptr;  ///< Null for the launch that ends the batch.
    Clock::time_point added = Clock::now();
  };

  Span* ring = nullptr;
  int first = 0;
  std::vector<Entry> entries{};
  /// Whether little else can run beside its kernels. Each one's blocks are then placed while the last is
  /// still running, and wait there; otherwise other streams' work makes better use of that room.
  bool chained = false;

  [[nodiscard]] int end() const { return (first + static_cast<int>(entries.size())) % kSpanRing; }

  Span* add(const Entry& entry) {
    Span* span = ring + end();
    entries.push_back(entry);
    return span;
  }
};

}  // namespace vpipe::gpu
