#include <tuple>
#include <vector>

#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/spare_stream.hpp"
#include "gpu/analysis/stage_call.hpp"
#include "gpu/runtime/pointers.hpp"
#include "src/analysis/engines.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {
namespace {

// These list everything that a job points to.
auto parts_of(MotionJob& job) {
  return std::tie(job.plane, job.reference, job.predictors, job.motion);
}
auto parts_of(IntraJob& job) {
  return std::tie(job.plane, job.costs);
}
auto parts_of(DenoiseJob& job) {
  return std::tie(job.plane, job.filtered);
}
auto parts_of(ReduceJob& job) {
  return std::tie(job.plane, job.reference, job.sums);
}

template <class Job>
void add(const Job& job, std::vector<Job>& placed) {
  placed.push_back(job);
}

/// A stack in host memory is copied a plane at a time.
void add(const ReduceJob& job, std::vector<TallyJob>& placed) {
  if (job.plane.memory == Memory::device &&
      (job.reference.data == nullptr || job.reference.memory == Memory::device))
    return placed.push_back({job});
  for (int i = 0; i < job.count; ++i) placed.push_back({layer_of(job, i)});
}

class GpuStages final : public StageEngine {
 public:
  explicit GpuStages(int gpu) : gpu_(gpu) {}
  ~GpuStages() override { synchronize(memory_.idle.get()); }

  void check_device_memory(const void* first, const void* last, const char* name) const override {
    const DeviceScope scope(gpu_);
    require_on_device(first, last, gpu_, name);
  }

  void search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings, void* stream) override {
    run(jobs, motion_jobs_, stream,
        [&](StageCall& call) { gpu::search_motion(motion_jobs_, settings, call.queue()); });
  }

  void intra_costs(std::span<const IntraJob> jobs, int block_size, void* stream) override {
    run(jobs, intra_jobs_, stream,
        [&](StageCall& call) { gpu::intra_costs(intra_jobs_, block_size, call.queue()); });
  }

  void denoise(std::span<const DenoiseJob> jobs, int strength, void* stream) override {
    run(jobs, denoise_jobs_, stream,
        [&](StageCall& call) { denoise_planes(denoise_jobs_, strength, call.queue()); });
  }

  void reduce(std::span<const ReduceJob> jobs, void* stream) override {
    run(jobs, tally_jobs_, stream, [&](StageCall& call) {
      for (TallyJob& job : tally_jobs_) job.rows = call.room<Tally>(job.count * job.plane.height);
      reduce_planes(tally_jobs_, call.queue());
    });
  }

  void time_kernels() override {
    const DeviceScope scope(gpu_);
    if (!memory_.clock) memory_.clock = pools_.device.take<BusyClock>(1);
    StageCall call(memory_, own_stream_.get());
    check(cudaMemsetAsync(call.queue().clock, 0, sizeof(BusyClock), own_stream_.get()), "clear a clock");
  }

  [[nodiscard]] std::optional<double> busy_seconds() override {
    if (!memory_.clock) return std::nullopt;
    const DeviceScope scope(gpu_);
    BusyClock clock{};
    StageCall call(memory_, own_stream_.get());
    check(
        cudaMemcpyAsync(&clock, call.queue().clock, sizeof clock, cudaMemcpyDeviceToHost, own_stream_.get()),
        "read a clock");
    check(synchronize(own_stream_.get()), "read a clock");
    return static_cast<double>(clock.nanoseconds) / 1e9;
  }

  [[nodiscard]] std::size_t device_memory() const override { return pools_.device.held(); }

 private:
  /// Fills `placed` with the same jobs on the device, for `launch`.
  template <class Job, class Placed, class Launch>
  void run(std::span<const Job> jobs, std::vector<Placed>& placed, void* callers_stream, Launch launch) {
    placed.clear();
    for (const Job& job : jobs) add(job, placed);
    const auto for_each_part = [&](auto visit) {
      for (Placed& job : placed) std::apply([&](auto&... parts) { (visit(parts), ...); }, parts_of(job));
    };
    bool any_on_device = false;
    for_each_part(
        [&](const auto& part) { any_on_device |= part.data != nullptr && part.memory == Memory::device; });
    auto* stream = any_on_device ? static_cast<cudaStream_t>(callers_stream) : own_stream_.get();

    const DeviceScope scope(gpu_);
    StageCall call(memory_, stream);
    for_each_part([&](auto& part) { call.place(part); });
    launch(call);
    call.finish();
  }

  int gpu_;
  Pools pools_ = pools_of(gpu_);
  CallMemory memory_{pools_.device};
  SpareStream own_stream_{gpu_};
  std::vector<MotionJob> motion_jobs_;
  std::vector<IntraJob> intra_jobs_;
  std::vector<DenoiseJob> denoise_jobs_;
  std::vector<TallyJob> tally_jobs_;
};

}  // namespace
}  // namespace vpipe::gpu

std::unique_ptr<vpipe::StageEngine> vpipe::gpu_stages(int gpu) {
  gpu_backend(gpu);
  return gpu::with_device(gpu, [&] { return std::make_unique<gpu::GpuStages>(gpu); });
}
