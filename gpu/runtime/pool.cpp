#include "runtime/pool.hpp"

#include <algorithm>
#include <map>

#include "runtime/owners.hpp"

namespace vpipe::gpu {
namespace {

/// What may stay idle when a size is asked for that the pool lacks: about one 1080p stream's device memory.
constexpr std::size_t kIdleLimit = std::size_t{2} << 30;

}  // namespace

void ReturnToPool::operator()(void* memory) const {
  if (pool->abandoned_) return;
  const std::lock_guard lock(pool->mutex_);
  pool->idle_.push_back({memory, bytes});
  pool->idle_bytes_ += bytes;
}

void* Pool::take_bytes(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* memory = nullptr;
  if (const auto block = std::ranges::find(idle_, bytes, &Block::bytes); block != idle_.end()) {
    memory = block->memory;
    idle_.erase(block);
    idle_bytes_ -= bytes;
    return memory;
  }
  const auto allocate = [&] {
    return kind_ == Kind::device ? cudaMalloc(&memory, bytes)
                                 : cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  };
  trim(kIdleLimit);
  if (allocate() == cudaSuccess) return memory;
  cudaGetLastError();
  trim(0);
  check(allocate(), kind_ == Kind::device ? "allocate memory" : "pin host memory");
  return memory;
}

void Pool::trim(std::size_t limit) {
  for (; idle_bytes_ > limit; idle_.pop_front()) {
    (kind_ == Kind::device ? cudaFree : cudaFreeHost)(idle_.front().memory);
    idle_bytes_ -= idle_.front().bytes;
  }
}

Pools& pools_of(int device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, Pools>;
  const std::lock_guard lock(mutex);
  return pools[device];
}

}  // namespace vpipe::gpu
