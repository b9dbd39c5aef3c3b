#pragma once

#include <cuda_runtime_api.h>

#include "gpu/runtime/timeline.hpp"
#include "vpipe/stats.hpp"

namespace vpipe::gpu {

/// The most launches in one step of a batch. A round has up to 70, or 300 if it launches all its attempts,
/// which only a live stream's two rounds do.
inline constexpr int kMaxBatchLaunches = 1024;

/// When a launch ran, on the GPU's clock.
struct LaunchTime {
  std::int64_t begin;
  std::int64_t end;
};

/// A time in which no launch ran.
struct Gap {
  std::int64_t begin;
  std::int64_t end;
  int next_span;  ///< The place in the ring of the launch that ended it.
};

/// What a batch leaves in mapped memory. `done` is written last.
struct Report {
  LaunchTime launches[kMaxBatchLaunches + 1];  ///< The last is the publishing kernel's, up to the flag.
  // The next three are set only if the batch took a new reading of the clocks.
  GpuInterval interval;
  Gap gaps[kSpanRing];  ///< All the interval's idle time, in no order.
  int gap_count;
  int done;
};

enum class Mark { begin, end };

/// Times work that is not ours: `span` runs from one mark on `stream` to the other.
void mark(Span* span, Mark which, cudaStream_t stream);

/// Ends a batch with a kernel that fills `report`, and that by stream order follows all the batch's writers.
/// If it is given `clocks`, which hold the last reading, it takes a new reading. The launches on a GPU that
/// do so must run one after another.
void publish(Timeline& timeline, GpuClocks* clocks, Report* report, cudaStream_t stream);

}  // namespace vpipe::gpu
