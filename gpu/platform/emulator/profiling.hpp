#pragma once

// Stands for gpu/platform/cuda/profiling.hpp. No profiler watches the emulator.

#include <cuda_runtime_api.h>

#include <atomic>
#include <chrono>
#include "gpu/platform/emulator/simt.cuh"

namespace vpipe::gpu {

inline void begin_range(const char* /*name*/) {}
inline void end_range() {}

class CopyTimer {
 public:
  [[nodiscard]] cudaError_t start(cudaStream_t stream) { return record(start_, stream); }
  [[nodiscard]] cudaError_t stop(cudaStream_t stream) { return record(stop_, stream); }
  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return stop_.load() - start_.load(); }

 private:
  using Moment = std::atomic<std::chrono::steady_clock::time_point>;

  static cudaError_t record(Moment& moment, cudaStream_t stream) {
    return emulator::launch([&moment] { moment = std::chrono::steady_clock::now(); }, 1, 1, 32, stream);
  }

  Moment start_{};
  Moment stop_{};
};

}  // namespace vpipe::gpu
