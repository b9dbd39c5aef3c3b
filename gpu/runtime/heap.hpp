#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>

#include "gpu/runtime/owners.hpp"

namespace vpipe::gpu {

/// One GPU's memory of one kind, kept for the next encoder. Any thread may call it.
///
/// `cudaFree` and `cudaFreeHost` wait for every running kernel, and block all other threads' CUDA calls
/// meanwhile. So device memory comes from a stream-ordered pool, which can shrink without that, and pinned
/// memory stays.
class Heap {
 public:
  enum class Kind { device, mapped };

  struct Block {
    void* memory;
    std::size_t bytes;
  };

  /// At most this much memory of each kind stays when it is idle, which is a little over one 1080p stream's
  /// device memory.
  static constexpr std::size_t kIdleLimit = std::size_t{5} << 28;

  Heap(Kind kind, int device) : kind_(kind), device_(device) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() { trim(0); }

  /// The block may be larger than was asked for.
  Block take(std::size_t bytes);
  void give_back(const Block& block);

  /// Frees the oldest idle blocks, down to `limit` bytes. Returns how many it freed.
  std::size_t trim(std::size_t limit) noexcept;

  /// Frees idle blocks until they and the gaps between all blocks fit `limit`. The driver gets only whole
  /// chunks of a device's pool back, so a small block can hold on to much more than its size.
  void trim_with_gaps(std::size_t limit) noexcept;

  /// From now on, what comes back is neither reused nor freed: a kernel that hangs may still write to it.
  void abandon() { abandoned_ = true; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }

 private:
  std::optional<Block> reuse(std::size_t bytes);
  std::optional<Block> take_oldest_over(std::size_t limit);
  [[nodiscard]] std::size_t idle_bytes();
  [[nodiscard]] std::size_t gap_bytes() const;
  cudaError_t allocate(Block& block);
  void create_pool();

  Kind kind_;
  int device_;
  std::once_flag created_;
  CudaMemoryPool pool_;
  CudaStream stream_;  ///< It has no work but the pool's.
  std::mutex mutex_;   ///< Never held in a CUDA call.
  std::deque<Block> idle_;
  std::size_t idle_bytes_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace vpipe::gpu
