#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <memory>
#include <optional>

#include "io/run/gpu_balancer.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::io {

[[nodiscard]] inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// What the jobs on one GPU share, or the jobs that use all of a run's GPUs together.
struct DeviceContext {
  explicit DeviceContext(const TranscodeOptions& options, int jobs = 1);

  std::shared_future<Engine> engine;
  std::shared_ptr<Nvdec> nvdec;
  std::future<void> warming;
  int peers;  ///< The number of jobs that run here at once.
};

struct Workshop::State {
  explicit State(TranscodeOptions given);

  /// Blocks until a GPU has room for another job of the batch. Returns null if there is no batch.
  std::unique_ptr<GpuBalancer::Lease> admit_job();

  [[nodiscard]] const DeviceContext& device_of(const GpuBalancer::Lease* lease) const {
    return each_gpu.empty() ? whole : each_gpu[lease->gpu_index()];
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  const TranscodeOptions options;
  DeviceContext whole;
  /// A batch on several GPUs has a context for each, so that a file is decoded and encoded on the same GPU.
  std::deque<DeviceContext> each_gpu;
  std::optional<GpuBalancer> balancer;  ///< Only a batch has one.
};

}  // namespace vpipe::io
