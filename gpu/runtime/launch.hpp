#pragma once

#include <cuda_runtime_api.h>

#include "gpu/runtime/timeline.hpp"

namespace vpipe::gpu {

/// For the kinds of job that are only ever run once.
template <class Job>
constexpr bool wants(const Job& /*job*/, int /*attempt*/) {
  return false;
}

/// The frames that a stage is to run on, one `Job` each, and where.
template <class Job>
struct Launch {
  const Job* host_jobs;
  const Job* device_jobs;
  int first;
  int count;
  cudaStream_t stream;
  Timeline* timeline;
  int attempt = 0;  ///< Past 0, only the jobs for which `wants(job, attempt)` holds by then are run.

  [[nodiscard]] Launch part(int from, int size) const {
    return {host_jobs, device_jobs, from, size, stream, timeline, attempt};
  }
  [[nodiscard]] Launch on(cudaStream_t other) const {
    return {host_jobs, device_jobs, first, count, other, timeline, attempt};
  }
  [[nodiscard]] Launch at(int other) const {
    return {host_jobs, device_jobs, first, count, stream, timeline, other};
  }
};

}  // namespace vpipe::gpu
