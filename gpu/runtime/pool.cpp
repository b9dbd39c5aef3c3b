#include "gpu/runtime/pool.hpp"

#include <map>

namespace vpipe::gpu {

Pools& pools_of(int device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, Pools>;
  const std::lock_guard lock(mutex);
  return pools.try_emplace(device, device).first->second;
}

}  // namespace vpipe::gpu
