#pragma once

// The seam between `Stencil`, which checks what it is given, and whatever does its work.

#include <memory>

#include "src/analysis/engines.hpp"
#include "vpipe/stencil.hpp"

namespace vpipe {

class StencilEngine : public PlaneEngine {
 public:
  virtual void run(const SamplePlane& plane, const MutableSamplePlane& result, int iterations,
                   void* stream) = 0;
};

std::unique_ptr<StencilEngine> cpu_stencil();
/// Throws `Error` if a device is not usable.
std::unique_ptr<StencilEngine> gpu_stencil(const StencilSettings& settings);

}  // namespace vpipe
