#pragma once

#include <cstddef>
#include <string>

#include "vpipe/c/export.h"

namespace vpipe {

enum class GpuStatus { usable, built_without_cuda, no_device, old_driver, unsupported_gpu, failed };

struct GpuProbe {
  GpuStatus status = GpuStatus::no_device;
  /// One line: the GPU's name if it is usable, otherwise why not and what to do.
  std::string description{};
  std::size_t memory_bytes = 0;
  /// How many video decoders (NVDEC) GPUs of its kind have at least.
  int decoder_engines = 0;
  bool emulated = false;
};

/// Whether the GPU encoder can run on CUDA device `index`. Any thread; starts the driver, but no context.
[[nodiscard]] VPIPE_API GpuProbe probe_gpu(int index = 0);

/// How many CUDA devices there are, usable or not; 0 if the driver does not answer.
[[nodiscard]] VPIPE_API int gpu_count();

/// Closed encoders leave their memory for the next. This gives what is idle on all GPUs back to the driver,
/// and returns how many bytes of device memory that was. Any thread; it may wait for running kernels.
VPIPE_API std::size_t release_idle_memory();

/// One line on the GPU code in this build: the CUDA version and architectures, or that there is none.
[[nodiscard]] VPIPE_API std::string gpu_build();

/// "major.minor.patch".
[[nodiscard]] VPIPE_API std::string version();

}  // namespace vpipe
