#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "gpu/runtime/heap.hpp"

namespace vpipe::gpu {

class Pool;

struct ReturnToPool {
  Pool* pool = nullptr;
  std::size_t bytes = 0;
  std::size_t capacity = 0;
  void operator()(void* memory) const;
};

/// Uninitialised memory from a `Pool`, which must outlive it.
template <class T>
using Buffer = std::unique_ptr<T[], ReturnToPool>;

/// An account with a `Heap`. A copy shares the heap, and counts what it holds by itself. Any thread may call
/// it.
class Pool {
 public:
  using Kind = Heap::Kind;

  explicit Pool(Kind kind, int device = 0) : heap_(std::make_shared<Heap>(kind, device)) {}
  Pool(const Pool& other) : heap_(other.heap_) {}
  Pool& operator=(const Pool&) = delete;

  template <class T>
  Buffer<T> take(std::size_t count) {
    const Heap::Block block = heap_->take(count * sizeof(T));
    held_ += block.bytes;
    return {static_cast<T*>(block.memory), {this, count * sizeof(T), block.bytes}};
  }

  /// The bytes that have been taken through this account and not yet given back.
  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] Heap& heap() const { return *heap_; }
  [[nodiscard]] bool abandoned() const { return heap_->abandoned(); }

 private:
  friend ReturnToPool;

  std::shared_ptr<Heap> heap_;
  std::atomic<std::size_t> held_ = 0;
};

inline void ReturnToPool::operator()(void* memory) const {
  pool->held_ -= capacity;
  pool->heap_->give_back({memory, capacity});
}

/// One GPU's pools.
struct Pools {
  Pools() = default;
  explicit Pools(int gpu) : device(Pool::Kind::device, gpu), mapped(Pool::Kind::mapped, gpu) {}

  Pool device{Pool::Kind::device};
  Pool mapped{Pool::Kind::mapped};
};

/// A GPU's pools last as long as the process, since at its exit the CUDA runtime may be gone first.
Pools& pools_of(int device);

}  // namespace vpipe::gpu
