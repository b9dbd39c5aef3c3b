#pragma once

#include <cuda_runtime_api.h>

#include "runtime/timeline.hpp"

namespace vpipe::gpu {

/// The frames that a stage is to run on, one `Job` each, and where.
template <class Job>
struct Launch {
  const Job* host_jobs;
  const Job* device_jobs;
  int first;
  int count;
  cudaStream_t stream;
  Timeline* timeline;

  [[nodiscard]] Launch part(int from, int size) const {
    return {host_jobs, device_jobs, from, size, stream, timeline};
  }
  [[nodiscard]] Launch on(cudaStream_t other) const {
    return {host_jobs, device_jobs, first, count, other, timeline};
  }
};

}  // namespace vpipe::gpu
