#pragma once

#include "src/backend.hpp"

namespace vpipe::gpu {

class GpuBackend : public Backend {
 public:
  /// From any thread; see `vpipe::release_idle_memory`.
  virtual std::size_t release_idle_memory() = 0;
};

std::shared_ptr<GpuBackend> make_backend(int device);

}  // namespace vpipe::gpu
