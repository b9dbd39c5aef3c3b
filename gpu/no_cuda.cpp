// Stands for this whole folder in a build without nvcc.

#include "backend.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe {

GpuProbe probe_gpu(int /*index*/) {
  return {GpuStatus::built_without_cuda,
          "this build has no CUDA; install the CUDA Toolkit (nvcc) and build again"};
}

int gpu_count() {
  return 0;
}

std::string gpu_build() {
  return "without CUDA";
}

std::shared_ptr<Backend> gpu_backend(int index) {
  throw Error(probe_gpu(index).description);
}

}  // namespace vpipe
