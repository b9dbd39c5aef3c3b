#pragma once

#include "gpu/backend/gpu_stream.hpp"

namespace vpipe::gpu {

class GpuBackend : public Backend {
 public:
  // These are for any thread.
  [[nodiscard]] virtual std::unique_ptr<BackendStream> open(const StreamConfig& config,
                                                            const MakeCoder& make_coder) = 0;
  /// See `vpipe::release_idle_memory`.
  virtual std::size_t release_idle_memory() = 0;
};

/// The process's backend for a CUDA device. Throws `Error` if that is not usable.
std::shared_ptr<GpuBackend> backend_of(int device);

/// Makes a new backend. Only `backend_of` calls it.
std::shared_ptr<GpuBackend> make_backend(int device);

}  // namespace vpipe::gpu
