#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/runtime/pool.hpp"

namespace vpipe::gpu {

/// A ring of equal arrays in one allocation, which is quicker to open than one for each.
template <class T>
class Slab {
 public:
  /// With no `slots` or no `count` it holds nothing, and every slot is null.
  Slab(Pool& pool, int slots, std::size_t count)
      : slots_(slots),
        stride_((count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment),
        memory_(slots * count == 0 ? nullptr
                                   : pool.take<std::byte>((slots - 1) * stride_ + count * sizeof(T))) {}

  /// `index` goes round the ring.
  T* operator[](std::int64_t index) const {
    return memory_ ? reinterpret_cast<T*>(&memory_[index % slots_ * stride_]) : nullptr;
  }

 private:
  static constexpr std::size_t kAlignment = 256;

  int slots_;
  std::size_t stride_;
  Buffer<std::byte> memory_;
};

}  // namespace vpipe::gpu
