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
  [[nodiscard]] CudaStream named(const char* name, CudaStream stream) {
    tracks_.add_stream(name, stream.get());
    return stream;
  }

  /// Call it straight after the batch's last launch.
  void issued(const Batch& batch, Phase phase);
  /// Call it before the batch's tasks are handed back.
  void retired(const Batch& batch, Phase phase);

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
  void charge_gaps(const Batch& batch);

  std::string name_;
  DeviceClock clock_;
  GpuTracks tracks_;
  std::vector<History> histories_{kSpanRing};  ///< By span.
  std::vector<InFlight> undrawn_;              ///< In the order of their issue.
  std::vector<Gap> gaps_;
  std::vector<IdleStretch> idle_;
};

}  // namespace vpipe::gpu
