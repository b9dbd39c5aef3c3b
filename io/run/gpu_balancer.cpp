#include "io/run/gpu_balancer.hpp"

#include <algorithm>
#include <utility>

namespace vpipe::io {

GpuBalancer::Lease::Lease(GpuBalancer& balancer, std::int64_t estimate)
    : balancer_(balancer), load_(estimate) {
  std::unique_lock lock(balancer.mutex_);
  balancer.changed_.wait(lock, [&] { return balancer.has_room(); });
  ++balancer.estimates_;
  gpu_index_ = balancer.least_loaded();
  balancer.loads_[gpu_index_] += load_;
}

void GpuBalancer::Lease::set_load(std::int64_t load) {
  const std::lock_guard lock(balancer_.mutex_);
  if (std::exchange(is_estimate_, false)) --balancer_.estimates_;
  balancer_.loads_[gpu_index_] += load - load_;
  load_ = load;
  balancer_.changed_.notify_all();
}

/// A file's size is known only once it is open. Only a few open at a time, since each may prove far larger
/// than its estimate.
bool GpuBalancer::has_room() const {
  constexpr std::size_t kMostEstimatesPerGpu = 4;
  return estimates_ < kMostEstimatesPerGpu * loads_.size() && std::ranges::min(loads_) < capacity_;
}

/// GPUs with equal loads take turns.
std::size_t GpuBalancer::least_loaded() {
  const std::int64_t least = std::ranges::min(loads_);
  while (loads_[turn_ % loads_.size()] > least) ++turn_;
  return turn_++ % loads_.size();
}

}  // namespace vpipe::io
