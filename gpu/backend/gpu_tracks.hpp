#pragma once

#include <span>
#include <vector>

#include "gpu/backend/batch.hpp"
#include "src/profile/device_clock.hpp"
#include "src/profile/idle.hpp"
#include "src/profile/trace_event.hpp"

namespace vpipe::gpu {

/// One GPU in the trace: a track that says when it was busy and why not, and one for each CUDA stream.
class GpuTracks {
 public:
  explicit GpuTracks(int device) : device_(device) {}

  void add_stream(const char* name, cudaStream_t stream) { streams_.push_back({name, stream}); }

  void draw_batch(const Batch& batch, Phase phase, const DeviceClock& clock);
  void draw_activity(Clock::time_point begin, Clock::time_point end, std::span<const IdleStretch> idle);

 private:
  struct NamedStream {
    const char* name;
    cudaStream_t stream;
  };

  Track track_of(cudaStream_t stream);
  void draw_upload(const Batch& batch, Clock::time_point first_kernel);

  int device_;
  std::vector<NamedStream> streams_;
  std::vector<TraceEvent> events_;
  Clock::time_point last_upload_;  ///< When the last upload ended.
};

}  // namespace vpipe::gpu
