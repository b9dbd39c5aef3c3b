#include "tools/common/engine.hpp"

#include <spdlog/spdlog.h>

namespace vpipe::tools {

io::EngineOptions engine_options(const EncodeOptions& options) {
  // The programs run no kernels of their own, so they need not wait as long as the library does.
  constexpr double kGpuTimeoutS = 30;
  const auto gpu = options.gpus.empty() ? std::nullopt : std::optional(options.gpus.front());
  return {options.device, gpu, options.encoder, kGpuTimeoutS, {}, options.settings.codec};
}

io::EngineOptions engine_options(const EncodeOptions& options, std::size_t streams) {
  io::EngineOptions engine = engine_options(options);
  if (options.gpus.size() < 2) return engine;
  if (const auto obstacle = obstacle_to_dealing(options.settings); obstacle && streams == 1) {
    spdlog::info("one stream runs on cuda:{} alone, because {}", options.gpus.front(), *obstacle);
  } else {
    engine.gpus = options.gpus;
  }
  return engine;
}

}  // namespace vpipe::tools
