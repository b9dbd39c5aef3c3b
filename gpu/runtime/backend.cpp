#include "backend.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <sstream>

#include "h264/encode.hpp"
#include "runtime/batch.hpp"
#include "runtime/gpu_stream.hpp"
#include "vpipe/device.hpp"

namespace vpipe::gpu {
namespace {

// Analysis has one batch uploading and one running; encoding has one queued, one running and one in its
// entropy coding.
constexpr int kAnalysisBatches = 2;
constexpr int kEncodeBatches = 3;

/// How often a poll that finds no flag asks the driver whether a kernel has faulted.
constexpr std::chrono::milliseconds kQueryPeriod{5};

GpuStream& stream_of(const Task* task) {
  return *static_cast<GpuStream*>(task->memory);
}

/// Batches that finish in the order in which they were started.
class BatchRing {
 public:
  BatchRing(Pools& pools, int size) {
    for (int i = 0; i < size; ++i) batches_.emplace_back(pools);
  }

  [[nodiscard]] bool empty() const { return started_ == retired_; }
  [[nodiscard]] bool full() const { return started_ - retired_ == batches_.size(); }
  Batch& start() { return batches_[started_++ % batches_.size()]; }

  /// The oldest batch, if it is done.
  const Batch* retire() {
    const Batch& oldest = batches_[retired_ % batches_.size()];
    if (empty() || !oldest.done()) return nullptr;
    ++retired_;
    return &oldest;
  }

 private:
  std::vector<Batch> batches_;
  std::size_t started_ = 0;
  std::size_t retired_ = 0;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int device) : device_(device) {
    check(cudaMemsetAsync(spans_.get(), 0, kSpanRing * sizeof(Span), upload_.get()), "clear memory");
    check(cudaMemsetAsync(clocks_.get(), 0, sizeof(GpuClocks), upload_.get()), "clear memory");
  }

  [[nodiscard]] std::string name() const override { return "cuda:" + std::to_string(device_); }
  [[nodiscard]] bool encodes() const override { return true; }
  [[nodiscard]] bool needs_polling() const override { return true; }

  std::unique_ptr<BackendStream> open(const VideoFormat& format, const Settings& settings,
                                      int slots) override {
    if (failed_) std::rethrow_exception(error_);
    return with_device(device_, [&] { return std::make_unique<GpuStream>(pools_, format, settings, slots); });
  }

  [[nodiscard]] bool has_room(Phase phase) const override {
    return !(phase == Phase::analyse ? analysing_ : encoding_).full();
  }

  void enqueue(Phase phase, std::span<Task* const> tasks) override {
    guarded([&] {
      check(cudaSetDevice(device_), "start");
      if (idle()) {
        last_progress_ = Clock::now();
        timeout_s_ = 0;
      }
      for (const Task* task : tasks) {
        timeout_s_ =
            std::max(timeout_s_, stream_of(task).settings().gpu_timeout_s.value_or(VPIPE_GPU_TIMEOUT_S));
      }
      phase == Phase::analyse ? enqueue_analysis(tasks) : enqueue_encoding(tasks);
    });
  }

  void poll(std::vector<Task*>& finished) override {
    guarded([&] {
      const std::size_t before = finished.size();
      retire_analysis(finished);
      retire_encoding(finished);
      if (finished.size() > before) last_progress_ = Clock::now();
      if (!idle()) watch();
    });
  }

 private:
  [[nodiscard]] bool idle() const { return analysing_.empty() && encoding_.empty(); }

  template <class Work>
  void guarded(Work work) {
    if (failed_) std::rethrow_exception(error_);
    try {
      work();
    } catch (...) {
      pools_.device.abandon();
      pools_.mapped.abandon();
      error_ = std::current_exception();
      failed_ = true;
      throw;
    }
  }

  void enqueue_analysis(std::span<Task* const> tasks) {
    Batch& batch = analysing_.start();
    batch.begin(tasks, spans_.get(), next_span_);
    const auto frames =
        batch.pack(analysis_.get(), [&](int i) { return stream_of(tasks[i]).analysis_job(*tasks[i]); });
    const auto conversions = batch.pack(
        analysis_.get(), [&](int i) { return stream_of(tasks[i]).intake().convert_job(*tasks[i]); });
    for (const Task* task : tasks) stream_of(task).intake().upload(*task, upload_.get());
    batch.upload(upload_.get());
    order(upload_.get(), analysis_.get(), event_);
    convert(conversions);
    analyse(frames);
    next_span_ = batch.publish(nullptr, analysis_.get());
  }

  /// Puts `tasks` in `ordered_` by rounds: every stream's first frame, then every second one, and so on.
  /// Returns where each round ends.
  std::array<int, kMaxBatchFramesPerStream> order_by_rounds(std::span<Task* const> tasks) {
    std::array<int, kMaxBatchFramesPerStream> ends{};
    int count = 0;
    for (int round = 0; round < kMaxBatchFramesPerStream; ++round) {
      for (auto task = tasks.begin(); task != tasks.end(); ++task) {
        if (std::ranges::count(tasks.begin(), task, (*task)->memory, &Task::memory) == round)
          ordered_[count++] = *task;
      }
      ends[round] = count;
    }
    return ends;
  }

  void enqueue_encoding(std::span<Task* const> unordered) {
    const auto ends = order_by_rounds(unordered);
    const auto tasks = std::span(ordered_).first(unordered.size());
    Batch& batch = encoding_.start();
    batch.begin(tasks, spans_.get(), next_span_);
    const auto pictures = batch.pack(encode_.get(), [&](int i) {
      return stream_of(tasks[i]).picture_job(
          *tasks[i], static_cast<int>(std::ranges::upper_bound(ends, i) - ends.begin()));
    });
    const auto errors =
        batch.pack(output_.get(), [&](int i) { return stream_of(tasks[i]).error_job(*tasks[i]); });
    batch.upload(prepare_.get());
    prepare_pictures(pictures.on(prepare_.get()));
    order(prepare_.get(), encode_.get(), event_);
    for (int begin = 0; const int end : ends) {
      code_pictures(pictures.part(begin, end - begin));
      begin = end;
    }
    order(encode_.get(), output_.get(), event_);
    write_slices(pictures.on(output_.get()));
    sum_squared_errors(errors);
    for (const Task* task : tasks) stream_of(task).download(*task, output_.get());
    next_span_ = batch.publish(clocks_.get(), output_.get());
  }

  void retire_analysis(std::vector<Task*>& finished) {
    while (const Batch* batch = analysing_.retire()) {
      batch->share_times();
      for (Task* task : batch->tasks()) stream_of(task).collect_analysis(*finished.emplace_back(task));
    }
  }

  void retire_encoding(std::vector<Task*>& finished) {
    while (const Batch* batch = encoding_.retire()) {
      batch->share_times();
      for (Task* task : batch->tasks()) {
        task->stats.gpu_interval = batch->interval();
        stream_of(task).collect_packet(*finished.emplace_back(task));
      }
    }
  }

  /// A kernel that faults or never ends sets no flag.
  void watch() {
    const auto now = Clock::now();
    if (now < std::max(last_progress_, last_query_) + kQueryPeriod) return;
    last_query_ = now;
    for (const CudaStream* stream : {&upload_, &analysis_, &prepare_, &encode_, &output_}) {
      if (const cudaError_t status = cudaStreamQuery(stream->get()); status != cudaErrorNotReady)
        check(status, "run a kernel");
    }
    if (now - last_progress_ < std::chrono::duration<double>(timeout_s_)) return;
    std::ostringstream message;
    message << "the GPU finished nothing for " << timeout_s_
            << " s; it has hung, or another program holds it";
    throw Error(message.str());
  }

  int device_;
  Pools& pools_ = pools_of(device_);
  CudaStream upload_ = make_stream();
  CudaStream analysis_ = make_stream();
  CudaStream prepare_ = make_stream();
  CudaStream encode_ = make_stream(Priority::high);  // The one chain that no other frame's work can overlap.
  CudaStream output_ = make_stream();
  CudaEvent event_ = make_event();
  Buffer<Span> spans_ = pools_.device.take<Span>(kSpanRing);
  Buffer<GpuClocks> clocks_ = pools_.device.take<GpuClocks>(1);
  int next_span_ = 0;
  BatchRing analysing_{pools_, kAnalysisBatches};
  BatchRing encoding_{pools_, kEncodeBatches};
  std::array<Task*, kMaxBatchFrames> ordered_{};

  Clock::time_point last_progress_;
  Clock::time_point last_query_;
  double timeout_s_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace
}  // namespace vpipe::gpu

namespace vpipe {

std::shared_ptr<Backend> gpu_backend(int index) {
  static std::mutex mutex;
  // Never destroyed: at exit the CUDA runtime may be gone first, or a kernel may be hung.
  static auto& backends = *new std::map<int, std::shared_ptr<Backend>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Backend>& backend = backends[index];
  if (backend) return backend;
  if (const GpuProbe probe = probe_gpu(index); probe.status != GpuStatus::usable)
    throw Error(probe.description);
  return backend = gpu::with_device(index, [&] { return std::make_shared<gpu::CudaBackend>(index); });
}

}  // namespace vpipe
