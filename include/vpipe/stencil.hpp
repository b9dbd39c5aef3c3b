#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

inline constexpr int kMaxStencilSide = 500'000'000;
inline constexpr int kMaxStencilParts = 64;
inline constexpr int kMaxFusedIterations = 8;

/// None of these changes a result.
struct StencilSettings {
  /// The plane is split by rows into a part for each of these CUDA devices, which may repeat. With none, the
  /// calling thread does the work.
  std::vector<int> gpus{};
  /// The most bytes to hold on each GPU, beside the caller's planes. A plane that needs more, or more than is
  /// free, is streamed through in bands.
  std::optional<std::size_t> memory_budget{};
  /// Iterations in one pass over memory, from 1 to `kMaxFusedIterations`.
  int fused = kMaxFusedIterations;
};

/// An iterated stencil on a plane of floats. An iteration keeps the outermost rows and columns, and makes
/// each other sample `((above + below) + (left + right)) * 0.25F`: each step rounded to nearest, with
/// denormals, and a NaN as 0x7fffffff. So the CPU, a GPU and every split give the same bits.
///
/// Only one thread at a time may use it.
class VPIPE_API Stencil {
 public:
  /// Throws `UsageError` for a setting out of range, and `Error` if a device is not usable.
  explicit Stencil(const StencilSettings& settings = {});

  Stencil(Stencil&& other) noexcept;
  Stencil& operator=(Stencil&& other) noexcept;
  ~Stencil();

  /// Both planes are `SampleType::float32`, of one size up to `kMaxStencilSide` a side, on the host or on any
  /// GPU. `result` may be `plane` itself, but must not overlap it otherwise. With 0 iterations it is a copy.
  ///
  /// If a plane is on a device, the work follows what is now on `cuda_stream`, a `cudaStream_t`. The call
  /// blocks until it is done, and allocates only if it needs more room than every earlier one. If it throws
  /// `UsageError`, it has written nothing.
  void run(const SamplePlane& plane, const MutableSamplePlane& result, int iterations,
           void* cuda_stream = nullptr);

  /// The bytes of GPU memory that it holds, on all its GPUs.
  [[nodiscard]] std::size_t device_memory() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace vpipe
