#include "gpu/runtime/heap.hpp"

#include <algorithm>
#include <cstdint>

namespace vpipe::gpu {

Heap::Block Heap::take(std::size_t bytes) {
  if (const auto block = reuse(bytes)) return *block;
  return with_device(device_, [&] {
    Block block{nullptr, bytes};
    trim(kIdleLimit);
    if (allocate(block) == cudaSuccess) return block;
    cudaGetLastError();
    trim(0);
    check(allocate(block), kind_ == Kind::device ? "allocate memory" : "pin host memory");
    return block;
  });
}

/// Takes the smallest idle block that fits. A pinned block may be half as large again as was asked for, since
/// otherwise each new size would pin more memory.
std::optional<Heap::Block> Heap::reuse(std::size_t bytes) {
  const std::size_t most = kind_ == Kind::mapped ? bytes + bytes / 2 : bytes;
  const std::lock_guard lock(mutex_);
  auto best = idle_.end();
  for (auto block = idle_.begin(); block != idle_.end(); ++block) {
    if (block->bytes >= bytes && block->bytes <= most && (best == idle_.end() || block->bytes < best->bytes))
      best = block;
    if (block->bytes == bytes) break;
  }
  if (best == idle_.end()) return std::nullopt;
  const Block block = *best;
  idle_.erase(best);
  idle_bytes_ -= block.bytes;
  return block;
}

cudaError_t Heap::allocate(Block& block) {
  if (kind_ == Kind::mapped)
    return cudaHostAlloc(&block.memory, block.bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  std::call_once(created_, [this] { create_pool(); });
  const cudaError_t status = cudaMallocFromPoolAsync(&block.memory, block.bytes, pool_.get(), stream_.get());
  return status == cudaSuccess ? synchronize(stream_.get()) : status;
}

void Heap::create_pool() {
  stream_ = make_stream();
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device_;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  pool_.reset(pool);
}

void Heap::give_back(const Block& block) {
  if (abandoned_) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back(block);
  idle_bytes_ += block.bytes;
}

std::optional<Heap::Block> Heap::take_oldest_over(std::size_t limit) {
  const std::lock_guard lock(mutex_);
  if (abandoned_ || idle_bytes_ <= limit) return std::nullopt;
  const Block block = idle_.front();
  idle_.pop_front();
  idle_bytes_ -= block.bytes;
  return block;
}

std::size_t Heap::trim(std::size_t limit) noexcept {
  std::size_t freed = 0;
  auto block = take_oldest_over(limit);
  if (!block) return freed;
  try {
    with_device(device_, [&] {
      for (; block; block = take_oldest_over(limit)) {
        kind_ == Kind::device ? cudaFreeAsync(block->memory, stream_.get()) : cudaFreeHost(block->memory);
        freed += block->bytes;
      }
      // The pool has no release threshold, so this hands the memory to the driver.
      if (kind_ == Kind::device) synchronize(stream_.get());
    });
  } catch (const std::exception&) {
    give_back(*block);  // There was no thread to be had, or no GPU.
  }
  return freed;
}

std::size_t Heap::idle_bytes() {
  const std::lock_guard lock(mutex_);
  return idle_bytes_;
}

std::size_t Heap::gap_bytes() const {
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &reserved), "measure a pool");
  check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrUsedMemCurrent, &used), "measure a pool");
  return reserved - std::min(used, reserved);
}

void Heap::trim_with_gaps(std::size_t limit) noexcept try {
  constexpr std::size_t kStep = 32 << 20;  // A chunk of the pool.
  if (kind_ != Kind::device || abandoned_ || idle_bytes() == 0) return;
  with_device(device_, [&] {
    for (std::size_t idle = idle_bytes(); idle + gap_bytes() > limit; idle = idle_bytes()) {
      if (trim(idle - std::min(idle, kStep)) == 0) return;
    }
  });
} catch (const std::exception&) {  // There was no thread to be had, or no GPU.
}

}  // namespace vpipe::gpu
