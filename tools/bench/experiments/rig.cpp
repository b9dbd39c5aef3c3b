#include "tools/bench/experiments/rig.hpp"

#include <array>

namespace vpipe::tools {

Buffer pinned_noise(int gpu, std::size_t count, SampleType samples) {
  Buffer noise = pinned_memory(gpu, sizeof(std::uint32_t) * count);
  auto* words = reinterpret_cast<std::uint32_t*>(noise.get());
  std::uint64_t state = 1;
  for (std::size_t i = 0; i < count; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator.
    words[i] = samples == SampleType::float32 ? state >> 41 | 0x3f800000 : state >> 32;
  }
  return noise;
}

Results run_experiment(const ExperimentOptions& options) {
  constexpr std::array kExperiments{reduce_experiment, stencil_experiment, transfer_experiment,
                                    completion_experiment};
  for (const int gpu : options.gpus) {
    if (const GpuProbe probe = probe_gpu(gpu); probe.status != GpuStatus::usable) throw needs_gpu(probe);
  }
  gpu::check(cudaSetDevice(options.gpus.front()), "start");
  Results results = kExperiments.at(static_cast<std::size_t>(options.experiment))(options);
  results.push_back({"gpu", probe_gpu(options.gpus.front()).description});
  return results;
}

}  // namespace vpipe::tools
