// Small planes go to the GPU, which sums each: a copy for each, one copy for all, and two buffers in turn.

#include <array>

#include "tools/bench/experiments/rig.hpp"
#include "vpipe/stages.hpp"

namespace vpipe::tools {
namespace {

class Transfers {
 public:
  explicit Transfers(const ExperimentOptions& options) : options_(options) {
    std::memcpy(pageable_.get(), pinned_.get(), bytes_);
    const ReduceJob on_cpu = stack(pinned_.get(), Memory::host, {expected_.data(), count_});
    Stages().reduce({&on_cpu, 1});
  }

  /// With nothing else to do.
  double link_rate() {
    const auto upload = [&] { copy_now(device_.get(), pinned_.get(), bytes_, stream(0)); };
    return rate(median_of(options_.repeats, [&] { return seconds_of(upload); }));
  }

  void small_copies(Memory from) {
    const std::uint8_t* planes = (from == Memory::pinned ? pinned_ : pageable_).get();
    for (std::size_t at = 0; at < bytes_; at += plane_bytes_)
      start_copy(device_.get() + at, planes + at, plane_bytes_, stream(0));
    sum(device_.get(), 0, count_, stream(0));
  }

  void packed() {
    start_copy(device_.get(), pinned_.get(), bytes_, stream(0));
    sum(device_.get(), 0, count_, stream(0));
  }

  /// Each buffer has a stream, so that one fills while the other is summed. Pageable planes are first packed
  /// into one of two pinned buffers.
  void double_buffered(Memory from) {
    for (std::size_t first = 0, side = 0; first < count_; first += batch_, side ^= 1) {
      const std::size_t planes = std::min(batch_, count_ - first);
      const std::size_t offset = side * batch_ * plane_bytes_;
      const std::uint8_t* packed = pinned_.get() + first * plane_bytes_;
      if (from != Memory::pinned) {
        wait_for(stream(side));
        for (std::size_t i = 0; i < planes; ++i) {
          std::memcpy(staging_.get() + offset + i * plane_bytes_,
                      pageable_.get() + (first + i) * plane_bytes_, plane_bytes_);
        }
        packed = staging_.get() + offset;
      }
      start_copy(device_.get() + offset, packed, planes * plane_bytes_, stream(side));
      sum(device_.get() + offset, first, planes, stream(side));
    }
  }

  /// Gigabytes a second, from the first copy until all sums are on the host.
  template <class Way>
  double measure(const std::string& name, Way way) {
    return rate(median_of(options_.repeats, [&] {
      spoil(device_, bytes_, stream(0));
      spoil(device_sums_, sums_bytes_, stream(0));
      std::memset(host_sums_.get(), 0xff, sums_bytes_);
      const double seconds = seconds_of([&] {
        way();
        for (const gpu::CudaStream& side : streams_) wait_for(side.get());
      });
      require_same(host_sums_.get(), expected_.data(), sums_bytes_, name);
      return seconds;
    }));
  }

 private:
  [[nodiscard]] cudaStream_t stream(std::size_t side) const { return streams_.at(side).get(); }
  [[nodiscard]] double rate(double seconds) const { return static_cast<double>(bytes_) / seconds / 1e9; }

  [[nodiscard]] ReduceJob stack(const void* first, Memory memory, Records<PlaneSums> sums) const {
    return packed_stack(first, options_.size, memory, SampleType::integer, sums);
  }

  void sum(const void* planes, std::size_t first, std::size_t count, cudaStream_t on) {
    PlaneSums* sums = sums_in(device_sums_) + first;
    const ReduceJob job = stack(planes, Memory::device, {sums, count, Memory::device});
    stages_.reduce({&job, 1}, on);
    start_copy(sums_in(host_sums_) + first, sums, count * sizeof(PlaneSums), on);
  }

  const ExperimentOptions& options_;
  int gpu_ = options_.gpus.front();
  std::size_t count_ = options_.count;
  std::size_t batch_ = std::min(options_.batch, options_.count);
  std::size_t plane_bytes_ = std::size_t{1} * options_.size.width * options_.size.height;
  std::size_t bytes_ = plane_bytes_ * count_;
  std::size_t sums_bytes_ = sizeof(PlaneSums) * count_;
  Buffer device_ = device_memory(gpu_, bytes_);
  Buffer device_sums_ = device_memory(gpu_, sums_bytes_);
  Buffer pinned_ = pinned_noise(gpu_, bytes_ / 4 + 1, SampleType::integer);
  Buffer pageable_ = host_memory(bytes_);
  Buffer staging_ = pinned_memory(gpu_, 2 * batch_ * plane_bytes_);
  Buffer host_sums_ = pinned_memory(gpu_, sums_bytes_);
  std::vector<PlaneSums> expected_ = std::vector<PlaneSums>(count_);
  std::array<gpu::CudaStream, 2> streams_{gpu::make_stream(), gpu::make_stream()};
  Stages stages_{gpu_};
};

}  // namespace

Results transfer_experiment(const ExperimentOptions& options) {
  Transfers work(options);
  const double link = work.link_rate();
  Results results{{"link_gb_per_s", link}};
  const auto add = [&](const std::string& name, auto way) {
    const double rate = work.measure(name, way);
    results.push_back({name + "_gb_per_s", rate});
    return rate;
  };
  add("small_pageable", [&] { work.small_copies(Memory::host); });
  add("small_pinned", [&] { work.small_copies(Memory::pinned); });
  add("packed", [&] { work.packed(); });
  add("double_buffered_pageable", [&] { work.double_buffered(Memory::host); });
  const double best = add("double_buffered", [&] { work.double_buffered(Memory::pinned); });
  results.push_back({"double_buffered_vs_link", best / link});
  return results;
}

}  // namespace vpipe::tools
