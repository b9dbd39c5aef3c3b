// Stands for gpu/runtime and gpu/backend in a build without nvcc.

#include "src/pipeline/backend.hpp"
#include "vpipe/device.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"

namespace vpipe {

GpuProbe probe_gpu(int /*index*/) {
  return {GpuStatus::built_without_cuda,
          "this build has no CUDA; install the CUDA Toolkit (nvcc) and build again"};
}

int gpu_count() {
  return 0;
}

std::size_t release_idle_memory() {
  return 0;
}

std::string gpu_build() {
  return "without CUDA";
}

std::shared_ptr<Backend> gpu_backend(int index) {
  throw Error(probe_gpu(index).description);
}

DeviceStream::DeviceStream(int gpu) {
  gpu_backend(gpu);
}

// The constructor throws, so none of these is ever called.
DeviceStream::DeviceStream(DeviceStream&& other) noexcept = default;
DeviceStream& DeviceStream::operator=(DeviceStream&& other) noexcept = default;
DeviceStream::~DeviceStream() = default;

void* DeviceStream::cuda_stream() const {
  return nullptr;
}

void* DeviceStream::cuda_context() const {
  return nullptr;
}

std::shared_ptr<std::uint8_t> DeviceStream::allocate(std::size_t /*bytes*/) const {
  return nullptr;
}

RelaxedCapture::RelaxedCapture() = default;

RelaxedCapture::~RelaxedCapture() {
  static_cast<void>(earlier_mode_);  // Clang warns of a field that nothing reads.
}

}  // namespace vpipe
