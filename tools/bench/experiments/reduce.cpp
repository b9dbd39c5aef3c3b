// The sums of squares of many small planes: a copy and a synchronise for each, against one batch.

#include <utility>

#include "tools/bench/experiments/rig.hpp"
#include "vpipe/stages.hpp"

namespace vpipe::tools {
namespace {

class Reductions {
 public:
  explicit Reductions(const ExperimentOptions& options) : options_(options) {
    const Buffer noise = pinned_noise(gpu_, plane_bytes_ / sizeof(float) * count_, SampleType::float32);
    planes_ = device_copy(gpu_, noise, plane_bytes_ * count_);
    const ReduceJob on_cpu = stack(noise.get(), Memory::host, {expected_.data(), count_});
    Stages().reduce({&on_cpu, 1});
    stages_.time_kernels();
  }

  void one_at_a_time() {
    for (std::size_t i = 0; i < count_; ++i)
      reduce(stack(planes_.get() + i * plane_bytes_, Memory::device, {sums_in(on_host_) + i, 1}));
  }

  void batched() { reduce(stack(planes_.get(), Memory::device, {sums_in(on_host_), count_})); }

  /// The host stays ahead, as it does with a stream of frames.
  void queued(int batches) {
    for (int i = 0; i < batches; ++i)
      reduce(stack(planes_.get(), Memory::device, {sums_in(on_device_), count_, Memory::device}));
    copy_now(on_host_.get(), on_device_.get(), sums_bytes_, stream_.get());
  }

  /// The seconds from the first call until the sums are on the host, and the share of them in which a kernel
  /// ran.
  template <class Way>
  std::pair<double, double> measure(const std::string& name, Way way) {
    return median_of(options_.repeats, [&] {
      spoil(on_device_, sums_bytes_, stream_.get());
      std::memset(on_host_.get(), 0xff, sums_bytes_);
      const double busy_before = stages_.busy_seconds().value();
      const double seconds = seconds_of(way);
      require_same(on_host_.get(), expected_.data(), sums_bytes_, name);
      return std::pair(seconds, (stages_.busy_seconds().value() - busy_before) / seconds);
    });
  }

  [[nodiscard]] double bytes() const { return static_cast<double>(plane_bytes_ * count_); }

 private:
  [[nodiscard]] ReduceJob stack(const void* first, Memory memory, Records<PlaneSums> results) const {
    return packed_stack(first, options_.size, memory, SampleType::float32, results);
  }

  void reduce(const ReduceJob& job) { stages_.reduce({&job, 1}, stream_.get()); }

  const ExperimentOptions& options_;
  int gpu_ = options_.gpus.front();
  std::size_t count_ = options_.count;
  std::size_t plane_bytes_ = sizeof(float) * options_.size.width * options_.size.height;
  std::size_t sums_bytes_ = sizeof(PlaneSums) * count_;
  std::vector<PlaneSums> expected_ = std::vector<PlaneSums>(count_);
  Buffer planes_{nullptr, nullptr};
  Buffer on_host_ = pinned_memory(gpu_, sums_bytes_);
  Buffer on_device_ = device_memory(gpu_, sums_bytes_);
  gpu::CudaStream stream_ = gpu::make_stream();
  Stages stages_{gpu_};
};

}  // namespace

Results reduce_experiment(const ExperimentOptions& options) {
  constexpr int kQueued = 16;
  Reductions work(options);
  const auto [naive_s, naive_busy] = work.measure("naive", [&] { work.one_at_a_time(); });
  const auto [batched_s, batched_busy] = work.measure("batched", [&] { work.batched(); });
  const auto [queued_s, queued_busy] = work.measure("queued", [&] { work.queued(kQueued); });
  return {{"naive_ms", 1e3 * naive_s},
          {"naive_gpu_utilization", naive_busy},
          {"batched_ms", 1e3 * batched_s},
          {"batched_gpu_utilization", batched_busy},
          {"batched_gb_per_s", work.bytes() / batched_s / 1e9},
          {"queued_ms", 1e3 * queued_s / kQueued},
          {"queued_gpu_utilization", queued_busy},
          {"speedup", naive_s / batched_s}};
}

}  // namespace vpipe::tools
