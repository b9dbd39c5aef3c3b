#pragma once

// What only a profile needs from CUDA. The emulator has a header of the same name.

#include <cuda_runtime_api.h>

#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>
#include <type_traits>

#include "vpipe/device_stream.hpp"

// NVTX is a package of its own, which an install of nvcc alone lacks.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define VPIPE_NVTX(call) call
#else
#define VPIPE_NVTX(call)
#endif

namespace vpipe::gpu {

inline void begin_range([[maybe_unused]] const char* name) {
  VPIPE_NVTX(nvtxRangePushA(name));
}

inline void end_range() {
  VPIPE_NVTX(nvtxRangePop());
}

/// Times copies. Kernels would have to wait for a multiprocessor, and hold the copies up.
class CopyTimer {
 public:
  [[nodiscard]] cudaError_t start(cudaStream_t stream) { return record(start_, stream); }
  [[nodiscard]] cudaError_t stop(cudaStream_t stream) { return record(stop_, stream); }

  /// Once the stream has passed `stop`.
  [[nodiscard]] std::chrono::nanoseconds elapsed() const {
    const RelaxedCapture relaxed;
    float ms = 0;
    if (cudaEventElapsedTime(&ms, start_.get(), stop_.get()) != cudaSuccess) cudaGetLastError();
    return std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<float, std::milli>(ms));
  }

 private:
  using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, cudaError_t (*)(cudaEvent_t)>;

  static cudaError_t record(Event& owner, cudaStream_t stream) {
    if (cudaEvent_t event = nullptr; !owner) {
      if (const cudaError_t status = cudaEventCreateWithFlags(&event, cudaEventDefault);
          status != cudaSuccess)
        return status;
      owner.reset(event);
    }
    return cudaEventRecord(owner.get(), stream);
  }

  Event start_{nullptr, cudaEventDestroy};
  Event stop_{nullptr, cudaEventDestroy};
};

}  // namespace vpipe::gpu
