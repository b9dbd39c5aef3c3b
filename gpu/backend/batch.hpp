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
#include "gpu/runtime/span_ring.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// What one batch holds while it is in flight: its frames, their packed jobs, and its report. It is
/// launched in one or more steps, each of which ends with the report's flag.
class Batch {
 public:
  /// The copies of its frames from the host, while a trace is open.
  struct TimedUpload {
    cudaStream_t stream = nullptr;  ///< Null if there are none.
    Clock::time_point issued{};
    CopyTimer timer{};
  };

  /// The table's room for all the jobs of one frame.
  static constexpr std::size_t kFrameBytes = 2048;

  explicit Batch(Pools& pools);

  void begin(std::span<const Task> tasks);
  /// `spans` must have room.
  void start_step(SpanRing& spans);
  /// Ends the step's launches. See `gpu::publish` for `clocks`.
  void publish(SpanRing& spans, GpuClocks* clocks, cudaStream_t stream);
  /// Once the step is `done`, this adds each launch's time to the `results`.
  void end_step(SpanRing& spans);
  /// Whether a step has started and not yet been ended.
  [[nodiscard]] bool in_flight() const { return in_flight_; }
  /// They are in the order of the tasks.
  [[nodiscard]] std::span<const Completion> results() const { return results_; }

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
    static_assert(sizeof(Job) <= kFrameBytes / 2);
    const auto count = static_cast<int>(tasks_.size());
    const std::size_t offset = reserve(count * sizeof(Job));
    auto* jobs = reinterpret_cast<Job*>(&host_table_[offset]);
    for (int i = 0; i < count; ++i) std::construct_at(jobs + i, make(i));
    return packed<Job>(jobs, stream);
  }

  /// The launch of the jobs that `pack` has put at `jobs`.
  template <class Job>
  Launch<Job> packed(const Job* jobs, cudaStream_t stream) {
    const std::ptrdiff_t offset = reinterpret_cast<const std::byte*>(jobs) - host_table_.get();
    return {jobs,   reinterpret_cast<const Job*>(device_table_.get() + offset),
            0,      static_cast<int>(tasks_.size()),
            stream, &timeline_};
  }

  /// Starts to time the copies of its frames on `stream`. `upload` ends that.
  void time_upload(cudaStream_t stream);
  /// Sends the whole table in one transfer.
  void upload(cudaStream_t stream);

  [[nodiscard]] cudaStream_t last_stream() const { return last_stream_; }
  [[nodiscard]] bool done() const;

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
  static constexpr std::size_t kTableBytes = kFrameBytes * kMaxBatchFrames;

  std::size_t reserve(std::size_t bytes);

  std::vector<Task> tasks_;
  std::vector<Completion> results_;
  bool in_flight_ = false;
  Timeline timeline_;
  Buffer<std::byte> host_table_;
  Buffer<std::byte> device_table_;
  std::size_t table_bytes_ = 0;
  Buffer<Report> report_;
  std::unique_ptr<TimedUpload> upload_ = std::make_unique<TimedUpload>();
  cudaStream_t last_stream_ = nullptr;
};

}  // namespace vpipe::gpu
