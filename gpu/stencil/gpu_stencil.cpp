#include <vector>

#include "gpu/runtime/pointers.hpp"
#include "gpu/stencil/bands.hpp"
#include "gpu/stencil/split.hpp"
#include "src/pipeline/backend.hpp"
#include "src/stencil/engine.hpp"

namespace vpipe::gpu {
namespace {

template <class Void>
Rows rows_of(const BasicSamplePlane<Void>& plane) {
  const cudaPointerAttributes place = attributes_of(plane.data);
  return {static_cast<std::uint8_t*>(const_cast<void*>(plane.data)), plane.pitch, 0,
          place.type == cudaMemoryTypeDevice ? place.device : kHost};
}

class GpuStencil final : public StencilEngine {
 public:
  explicit GpuStencil(const StencilSettings& settings) : settings_(settings) {
    for (const int gpu : settings.gpus) {
      gpu_backend(gpu);
      parts_.push_back(with_device(gpu, [&] { return std::make_unique<Part>(gpu); }));
    }
  }

  void check_device_memory(const void* first, const void* last, const char* name) const override {
    const DeviceScope scope(parts_.front()->gpu);
    require_on_device(first, last, kAnyGpu, name);
  }

  void run(const SamplePlane& plane, const MutableSamplePlane& result, int iterations,
           void* stream) override {
    const DeviceScope scope(parts_.front()->gpu);
    const StencilWork work{rows_of(plane), rows_of(result), plane.width,
                           plane.height,   iterations,      settings_.fused};
    if (plane.memory == Memory::device) wait_for(stream, work.plane);
    if (result.memory == Memory::device) wait_for(stream, work.result);
    try {
      iterations == 0 ? work.copy(work.plane, work.result, {0, work.height}, parts_.front()->kernels.get())
                      : start(work);
    } catch (...) {
      drain(parts_);  // What was queued may still use the caller's memory.
      throw;
    }
    finish(parts_);
  }

  [[nodiscard]] std::size_t device_memory() const override {
    std::size_t bytes = 0;
    for (const auto& part : parts_) bytes += part->held();
    return bytes;
  }

 private:
  /// Each GPU has a default stream of its own.
  void wait_for(void* stream, const Rows& rows) const {
    const DeviceScope scope(rows.gpu != kHost ? rows.gpu : parts_.front()->gpu);
    check(synchronize(static_cast<cudaStream_t>(stream)), "finish the work before a stencil");
  }

  void start(const StencilWork& work) {
    const Split split(work, parts_);
    if (fits(split)) {
      for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i]->reserve(split.bytes(i));
      return split.queue();
    }
    const Bands bands(work, parts_, room_for_bands(work));
    for (const auto& part : parts_) part->reserve(bands.bytes());
    bands.run();
  }

  [[nodiscard]] bool fits(const Split& split) const {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::size_t bytes = split.bytes(i);
      if (bytes > parts_[i]->held() && room_for(*parts_[i], bytes) < bytes) return false;
    }
    return true;
  }

  [[nodiscard]] std::size_t room_for_bands(const StencilWork& work) const {
    const std::size_t least = Bands::least_bytes(work);
    std::size_t room = SIZE_MAX;
    for (const auto& part : parts_) {
      room = std::min(room, room_for(*part, least));
      if (room >= least) continue;
      const std::size_t needed = least * parts_on(part->gpu);
      const std::string need = ": bands of rows of " + std::to_string(work.width) + " floats need " +
                               std::to_string(needed) + " bytes on cuda:" + std::to_string(part->gpu);
      if (settings_.memory_budget.value_or(SIZE_MAX) < needed)
        throw UsageError("the memory budget of " + std::to_string(*settings_.memory_budget) +
                         " bytes is too small" + need);
      throw Error("the GPU has too little free memory" + need);
    }
    return room;
  }

  /// A part's share of the budget, or of what is free. If that is less than `wanted`, idle memory is freed.
  [[nodiscard]] std::size_t room_for(const Part& part, std::size_t wanted) const {
    const std::size_t budget = settings_.memory_budget.value_or(SIZE_MAX) / parts_on(part.gpu);
    const auto free = [&] { return usable_memory(part.gpu) / parts_on(part.gpu); };
    if (free() < std::min(wanted, budget)) pools_of(part.gpu).device.heap().trim(0);
    return std::min(budget, free());
  }

  /// What is free or already ours, less a margin for the driver's rounding and for others.
  [[nodiscard]] std::size_t usable_memory(int gpu) const {
    const DeviceScope scope(gpu);
    std::size_t bytes = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&bytes, &total), "report its memory");
    for (const auto& part : parts_) bytes += part->gpu == gpu ? part->held() : 0;
    return bytes - bytes / 16;
  }

  [[nodiscard]] std::size_t parts_on(int gpu) const { return std::ranges::count(settings_.gpus, gpu); }

  StencilSettings settings_;
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace
}  // namespace vpipe::gpu

std::unique_ptr<vpipe::StencilEngine> vpipe::gpu_stencil(const StencilSettings& settings) {
  return std::make_unique<gpu::GpuStencil>(settings);
}
