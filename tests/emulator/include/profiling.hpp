#pragma once

// Stands for gpu/native/profiling.hpp. No profiler watches the emulator.

#include <cuda_runtime_api.h>

#include <atomic>
#include <chrono>
#include <simt.cuh>

namespace vpipe::gpu {

inline void begin_range(const char* /*name*/) {}
inline void end_range() {}

class CopyTimer {
 public:
  void start(cudaStream_t stream) { record(start_, stream); }
  void stop(cudaStream_t stream) { record(stop_, stream); }
  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return stop_.load() - start_.load(); }

 private:
  using Moment = std::atomic<std::chrono::steady_clock::time_point>;

  static void record(Moment& moment, cudaStream_t stream) {
    emulator::launch([&moment] { moment = std::chrono::steady_clock::now(); }, 1, 1, 32, stream);
  }

  Moment start_{};
  Moment stop_{};
};

}  // namespace vpipe::gpu
