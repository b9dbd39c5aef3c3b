#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "gpu/runtime/owners.hpp"

namespace vpipe::gpu {

/// A CUDA stream that is kept for the next owner, since creating one can wait for the caller's kernels.
class SpareStream {
 public:
  /// `gpu` must be current.
  explicit SpareStream(int gpu) : gpu_(gpu) {
    std::unique_lock lock(idle().mutex);
    auto spare = idle().streams.extract(gpu);
    lock.unlock();
    stream_ = spare ? std::move(spare.mapped()) : make_stream();
  }
  SpareStream(const SpareStream&) = delete;
  SpareStream& operator=(const SpareStream&) = delete;

  /// Waits for its work.
  ~SpareStream() {
    if (synchronize(get()) != cudaSuccess) return;
    const std::lock_guard lock(idle().mutex);
    idle().streams.emplace(gpu_, std::move(stream_));
  }

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

 private:
  struct Idle {
    std::mutex mutex;
    std::multimap<int, CudaStream> streams;
  };

  /// It lasts as long as the process: at its exit the CUDA runtime may be gone first.
  static Idle& idle() {
    static Idle& all = *new Idle;
    return all;
  }

  int gpu_;
  CudaStream stream_;
};

}  // namespace vpipe::gpu
