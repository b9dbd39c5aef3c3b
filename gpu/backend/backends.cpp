// The process has one backend for each GPU that it has used.

#include "gpu/backend/backends.hpp"

#include <map>
#include <mutex>

#include "src/base/fork_guard.hpp"
#include "vpipe/device.hpp"

namespace vpipe {
namespace {

struct Backends {
  std::mutex mutex;
  std::map<int, std::shared_ptr<gpu::GpuBackend>> by_index;
  ForkGuard process;

  /// Never destroyed: at exit the CUDA runtime may be gone first, or a kernel may be hung.
  static Backends& all() {
    static auto& backends = *new Backends;
    return backends;
  }

  [[nodiscard]] std::unique_lock<std::mutex> lock() {
    std::unique_lock held(mutex);
    if (by_index.empty()) process = {};
    process.check();
    return held;
  }
};

}  // namespace

std::shared_ptr<gpu::GpuBackend> gpu::backend_of(int device) {
  const auto lock = Backends::all().lock();
  auto& backends = Backends::all().by_index;
  if (backends.contains(device)) return backends[device];
  if (const GpuProbe probe = probe_gpu(device); probe.status != GpuStatus::usable)
    throw Error(probe.description);
  return backends.emplace(device, make_backend(device)).first->second;
}

std::shared_ptr<Backend> gpu_backend(int index) {
  return gpu::backend_of(index);
}

std::size_t release_idle_memory() {
  auto lock = Backends::all().lock();
  const auto backends = Backends::all().by_index;
  lock.unlock();
  std::size_t bytes = 0;
  for (const auto& [index, backend] : backends) bytes += backend->release_idle_memory();
  return bytes;
}

}  // namespace vpipe
