// Stands for analysis/ and stencil/ in a build without nvcc.

#include "src/analysis/engines.hpp"
#include "src/stencil/engine.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe {

std::unique_ptr<StageEngine> gpu_stages(int gpu) {
  throw Error(probe_gpu(gpu).description);
}

std::unique_ptr<LookAheadEngine> gpu_look_ahead(const VideoFormat& /*format*/,
                                                const LookAheadSettings& settings) {
  throw Error(probe_gpu(settings.gpu.value()).description);
}

std::unique_ptr<StencilEngine> gpu_stencil(const StencilSettings& settings) {
  throw Error(probe_gpu(settings.gpus.front()).description);
}

}  // namespace vpipe
