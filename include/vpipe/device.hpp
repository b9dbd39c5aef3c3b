#pragma once

#include <cstddef>
#include <string>

namespace vpipe {

enum class GpuStatus { usable, built_without_cuda, no_device, old_driver, unsupported_gpu, failed };

struct GpuProbe {
  GpuStatus status = GpuStatus::no_device;
  /// One line: the GPU's name if it is usable, otherwise why not and what to do.
  std::string description{};
  std::size_t memory_bytes = 0;
  /// How many video decoders (NVDEC) GPUs of its kind have at least.
  int decoder_engines = 0;
};

/// Whether the GPU encoder can run on CUDA device `index`. Any thread; starts the driver, but no context.
[[nodiscard]] GpuProbe probe_gpu(int index = 0);

/// How many CUDA devices there are, usable or not; 0 if the driver does not answer.
[[nodiscard]] int gpu_count();

/// One line on the GPU code in this build: the CUDA version and architectures, or that there is none.
[[nodiscard]] std::string gpu_build();

/// "major.minor.patch".
[[nodiscard]] std::string version();

}  // namespace vpipe
