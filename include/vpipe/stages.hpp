#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "vpipe/c/export.h"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

/// The analysis stages, for planes of the caller's own. A GPU and the CPU give the same results, bit for bit.
///
/// Each call takes a batch of jobs, which may differ in size; none may write what another reads or writes.
/// The jobs are copied, and what they point to stays the caller's. On a GPU, the work of a call that names
/// any device memory is queued on `cuda_stream`, a `cudaStream_t`. If all is device memory the call does not
/// wait: later work on that stream may read the results and overwrite the planes. Any other call blocks until
/// it is done. A call allocates only if it needs more room than every earlier one.
///
/// Only one thread at a time may use it. A call that throws `UsageError` has written nothing.
class VPIPE_API Stages {
 public:
  /// Runs on CUDA device `gpu`, or with none on the calling thread. Throws `Error` if the device is not
  /// usable.
  explicit Stages(std::optional<int> gpu = std::nullopt);

  Stages(Stages&& other) noexcept;
  Stages& operator=(Stages&& other) noexcept;
  /// Blocks until the GPU has let go of its memory.
  ~Stages();

  /// Tries every vector within the range. Of equal costs it takes the fewest bits, then the topmost, then the
  /// leftmost.
  void search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings,
                     void* cuda_stream = nullptr);

  /// `block_size` is 8, 16, 32 or 64.
  void intra_costs(std::span<const IntraJob> jobs, int block_size, void* cuda_stream = nullptr);

  /// Applies the filter of `Settings::denoise`, at a `strength` from 0, which copies, to 10. A frame is three
  /// jobs.
  void denoise(std::span<const DenoiseJob> jobs, int strength, void* cuda_stream = nullptr);

  void reduce(std::span<const ReduceJob> jobs, void* cuda_stream = nullptr);

  /// From now on its kernels read the GPU's clock, at a small cost, and its calls run one after another.
  void time_kernels();

  /// Says for how long since `time_kernels` at least one of its kernels has run. Blocks until its work has
  /// ended. It is empty before that call, and with no GPU.
  [[nodiscard]] std::optional<double> busy_seconds();

  /// The bytes of GPU memory that it holds.
  [[nodiscard]] std::size_t device_memory() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace vpipe
