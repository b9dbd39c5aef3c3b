#pragma once

#include <cuda_runtime_api.h>

#include "gpu/runtime/timeline.hpp"

namespace vpipe::gpu {

/// A kind of job that can be gated has an overload of this.
template <class Job>
constexpr bool passes(const Job& /*job*/, int /*gate*/) {
  return false;
}

/// The frames that a stage is to run on, and the stream to run it on. Each frame has a `Job` in a table, of
/// which host and device both have a copy.
template <class Job>
struct Launch {
  const Job* host_jobs;
  const Job* device_jobs;
  int first;
  int count;
  cudaStream_t stream;
  Timeline* timeline;
  /// Unless this is 0, the kernel skips each job for which `passes(job, gate)` is false by the time that it
  /// starts. So an earlier kernel can call off work with no trip to the host.
  int gate = 0;

  // These two go over the host's copies of the jobs.
  [[nodiscard]] const Job* begin() const { return host_jobs + first; }
  [[nodiscard]] const Job* end() const { return begin() + count; }

  [[nodiscard]] Launch part(int from, int size) const {
    return {host_jobs, device_jobs, from, size, stream, timeline, gate};
  }
  [[nodiscard]] Launch on(cudaStream_t other) const {
    return {host_jobs, device_jobs, first, count, other, timeline, gate};
  }
  [[nodiscard]] Launch gated(int other) const {
    return {host_jobs, device_jobs, first, count, stream, timeline, other};
  }
};

/// Where to run jobs that travel among a launch's parameters.
struct Queue {
  cudaStream_t stream;
  BusyClock* clock = nullptr;  ///< Null if the launches are not timed.
};

}  // namespace vpipe::gpu
