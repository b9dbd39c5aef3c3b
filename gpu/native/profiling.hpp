#pragma once

// What only a profile needs from CUDA. The emulator has a header of the same name.

#include <cuda_runtime_api.h>

#include <chrono>

#include "gpu/runtime/owners.hpp"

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
  void start(cudaStream_t stream) { record(start_, stream); }
  void stop(cudaStream_t stream) { record(stop_, stream); }

  /// Once the stream has passed `stop`.
  [[nodiscard]] std::chrono::nanoseconds elapsed() const {
    const RelaxedCapture relaxed;
    float ms = 0;
    if (cudaEventElapsedTime(&ms, start_.get(), stop_.get()) != cudaSuccess) cudaGetLastError();
    return std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<float, std::milli>(ms));
  }

 private:
  static void record(CudaEvent& owner, cudaStream_t stream) {
    if (cudaEvent_t event = nullptr; !owner) {
      check(cudaEventCreateWithFlags(&event, cudaEventDefault), "create an event");
      owner.reset(event);
    }
    check(cudaEventRecord(owner.get(), stream), "record an event");
  }

  CudaEvent start_;
  CudaEvent stop_;
};

}  // namespace vpipe::gpu
