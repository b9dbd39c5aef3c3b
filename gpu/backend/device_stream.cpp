#include "vpipe/device_stream.hpp"

#include "gpu/platform/driver.hpp"

#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe {

struct DeviceStream::State {
  int gpu;
  /// A decoder's kernels are short, and must not queue behind a batch of the look-ahead's.
  gpu::CudaStream stream = gpu::make_stream(gpu::Priority::high);
  void* context = gpu::context_of(stream.get());
};

DeviceStream::DeviceStream(int gpu) {
  gpu_backend(gpu);
  state_ = gpu::with_device(gpu, [&] { return std::make_shared<State>(State{gpu}); });
}

DeviceStream::DeviceStream(DeviceStream&& other) noexcept = default;
DeviceStream& DeviceStream::operator=(DeviceStream&& other) noexcept = default;
DeviceStream::~DeviceStream() = default;

void* DeviceStream::cuda_stream() const {
  return state_->stream.get();
}

void* DeviceStream::cuda_context() const {
  return state_->context;
}

std::shared_ptr<std::uint8_t> DeviceStream::allocate(std::size_t bytes) const {
  gpu::Pool& pool = gpu::pools_of(state_->gpu).device;
  auto memory = pool.take<std::uint8_t>(bytes);
  const gpu::ReturnToPool give_back = memory.get_deleter();
  return {memory.release(), [give_back, state = state_](std::uint8_t* data) {
            if (!give_back.pool->abandoned()) gpu::synchronize(state->stream.get());
            give_back(data);
          }};
}

RelaxedCapture::RelaxedCapture() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  if (cudaThreadExchangeStreamCaptureMode(&mode) != cudaSuccess) cudaGetLastError();
  earlier_mode_ = mode;
}

RelaxedCapture::~RelaxedCapture() {
  auto mode = static_cast<cudaStreamCaptureMode>(earlier_mode_);
  if (cudaThreadExchangeStreamCaptureMode(&mode) != cudaSuccess) cudaGetLastError();
}

}  // namespace vpipe
