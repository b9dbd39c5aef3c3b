#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>
#include "gpu/platform/profiling.hpp"

#include "gpu/runtime/launch.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/runtime/publish.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// What one batch holds while it is in flight: its frames, their packed jobs, and its report.
class Batch {
 public:
  /// The copies of its frames from the host, while a trace is open.
  struct TimedUpload {
    cudaStream_t stream = nullptr;  ///< Null if there are none.
    Clock::time_point issued{};
    CopyTimer timer{};
  };

  explicit Batch(Pools& pools);

  /// Its spans start at `ring[first_span]`. See `Timeline` for `chained`.
  void begin(std::span<const Task> tasks, Span* ring, int first_span, bool chained);

  [[nodiscard]] std::span<const Task> tasks() const { return tasks_; }
  [[nodiscard]] Timeline& timeline() { return timeline_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] bool has_host_frames() const;
  [[nodiscard]] int first_span() const { return timeline_.first; }

  /// Packs `make(i)` for each task i into the table, for kernels on `stream`.
  template <class Make>
  auto pack(cudaStream_t stream, Make make) {
    using Job = decltype(make(0));
    static_assert(alignof(Job) <= alignof(std::max_align_t));
    static_assert(sizeof(Job) <= kJobBytes);
    const auto count = static_cast<int>(tasks_.size());
    const std::size_t offset = reserve(count * sizeof(Job));
    auto* jobs = reinterpret_cast<Job*>(&host_table_[offset]);
    for (int i = 0; i < count; ++i) std::construct_at(jobs + i, make(i));
    return Launch<Job>{jobs,      reinterpret_cast<const Job*>(&device_table_[offset]), 0, count, stream,
                       &timeline_};
  }

  /// Starts to time the copies of its frames on `stream`. `upload` ends that.
  void time_upload(cudaStream_t stream);
  /// Sends the whole table in one transfer.
  void upload(cudaStream_t stream);

  /// Records that its anchors are done when what is now on the CUDA stream `chain` is.
  void end_chain(cudaStream_t chain);
  /// Makes `chain` wait for the anchors of `earlier`, if ours predict from them.
  void follow(const Batch& earlier, cudaStream_t chain) const;

  /// Returns the first span of the next batch. See `gpu::publish` for `clocks`.
  int publish(GpuClocks* clocks, cudaStream_t stream);

  [[nodiscard]] cudaStream_t last_stream() const { return last_stream_; }
  [[nodiscard]] bool done() const;

  /// Once it is done, this adds each launch's time to the `results` of its tasks, which are in the same
  /// order.
  void share_times(std::span<Completion> results) const;
  [[nodiscard]] const GpuInterval& interval() const { return report_[0].interval; }
  [[nodiscard]] std::span<const Gap> gaps() const {
    return std::span(report_[0].gaps).first(report_[0].gap_count);
  }
  /// When each entry of its timeline ran.
  [[nodiscard]] std::span<const LaunchTime> launches() const {
    return std::span(report_[0].launches).first(timeline_.entries.size());
  }
  [[nodiscard]] const TimedUpload* timed_upload() const {
    return upload_->stream != nullptr ? upload_.get() : nullptr;
  }

 private:
  static constexpr std::size_t kJobBytes = 1024;
  static constexpr std::size_t kTableBytes = 2 * kJobBytes * kMaxBatchFrames;

  std::size_t reserve(std::size_t bytes);

  std::vector<Task> tasks_;
  Timeline timeline_;
  Buffer<std::byte> host_table_;
  Buffer<std::byte> device_table_;
  std::size_t table_bytes_ = 0;
  Buffer<Report> report_;
  std::unique_ptr<TimedUpload> upload_ = std::make_unique<TimedUpload>();
  cudaStream_t last_stream_ = nullptr;
  cudaStream_t chain_ = nullptr;
  CudaEvent chain_ended_ = make_event();
};

}  // namespace vpipe::gpu
