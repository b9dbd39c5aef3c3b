#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

namespace vpipe::gpu {

class Pool;

struct ReturnToPool {
  Pool* pool = nullptr;
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

/// Uninitialised memory from a `Pool`, which must outlive it.
template <class T>
using Buffer = std::unique_ptr<T[], ReturnToPool>;

/// Keeps one kind of memory for the next encoder: freeing it would stall every stream, and pinning is slow.
class Pool {
 public:
  enum class Kind { device, mapped };

  explicit Pool(Kind kind) : kind_(kind) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { trim(0); }

  /// From any thread on which the pool's device is current.
  template <class T>
  Buffer<T> take(std::size_t count) {
    return {static_cast<T*>(take_bytes(count * sizeof(T))), {this, count * sizeof(T)}};
  }

  /// From now on, what comes back is neither reused nor freed: a kernel that hangs may still write to it.
  void abandon() { abandoned_ = true; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }

 private:
  friend ReturnToPool;

  struct Block {
    void* memory;
    std::size_t bytes;
  };

  void* take_bytes(std::size_t bytes);
  void trim(std::size_t limit);

  Kind kind_;
  std::mutex mutex_;
  std::deque<Block> idle_;
  std::size_t idle_bytes_ = 0;
  std::atomic<bool> abandoned_ = false;
};

/// One GPU's pools.
struct Pools {
  Pool device{Pool::Kind::device};
  Pool mapped{Pool::Kind::mapped};
};

/// They last as long as the process: at its exit the CUDA runtime may be gone first.
Pools& pools_of(int device);

}  // namespace vpipe::gpu
