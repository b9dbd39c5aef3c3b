#include "common/engine.hpp"

namespace vpipe::tools {

io::EngineOptions engine_options(const EncodeOptions& options) {
  // The programs run no kernels of their own, so they need not wait as long as the library does.
  constexpr double kGpuTimeoutS = 30;
  const auto gpu = options.gpus.empty() ? std::nullopt : std::optional(options.gpus.front());
  return {options.device, gpu, options.encoder, kGpuTimeoutS};
}

}  // namespace vpipe::tools
