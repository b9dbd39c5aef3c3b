#pragma once

#include <string>
#include <vector>

#include "gpu/backend/batch.hpp"
#include "gpu/backend/gpu_tracks.hpp"
#include "src/profile/device_clock.hpp"
#include "src/profile/idle.hpp"

namespace vpipe::gpu {

/// Reads one GPU's finished batches: charges its idle gaps to their causes and, while a trace is open, draws
/// them. For the control thread.
class Profiler {
 public:
  explicit Profiler(int device);

  /// Gives `stream`'s track a name, which must be a literal.
  void name(const char* name, cudaStream_t stream) { tracks_.add_stream(name, stream); }

  /// Call it straight after the last launch of a batch's step.
  void issued(const Batch& batch, Phase phase);
  /// Call it when that step is done, and before the batch's tasks are handed back.
  void retired(const Batch& batch);
  /// Call it after that for each step that has read the clocks, in the order of those readings.
  void charge_gaps(const Batch& batch);

 private:
  /// What a launch waited for on the host.
  struct History {
    Waits waits{};
    bool follows_upload = false;
  };

  struct InFlight {
    const Batch* batch;
    Phase phase;
  };

  void draw_up_to(const Batch& batch);

  std::string name_;
  DeviceClock clock_;
  GpuTracks tracks_;
  std::vector<History> histories_{kSpanRing};  ///< By span.
  std::vector<InFlight> undrawn_;              ///< In the order of their issue.
  std::vector<Gap> gaps_;
  std::vector<IdleStretch> idle_;
};

}  // namespace vpipe::gpu
