#include <algorithm>
#include <functional>
#include <mutex>
#include <sstream>
#include "gpu/platform/driver.hpp"

#include "gpu/backend/backends.hpp"
#include "gpu/backend/batch_ring.hpp"
#include "gpu/backend/encode_queue.hpp"
#include "gpu/backend/profiler.hpp"
#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

// The analysis has one batch uploading and one running.
constexpr int kAnalysisBatches = 2;
constexpr int kLookAheadBatches = 2;

/// How often a poll that finds no flag asks the driver whether a kernel has faulted.
constexpr std::chrono::milliseconds kQueryPeriod{5};

/// The timeout is long, because a caller's kernel that fills the GPU looks just like one of ours that hangs.
constexpr double kDefaultTimeoutSeconds = 600;

/// What a stream adds to `Backend::load`.
std::int64_t load_of(const StreamConfig& config) {
  return config.settings.low_latency ? 0 : Geometry(config.format.width, config.format.height).macroblocks();
}

/// Launches `conversions` in as few parts as their working memory allows. Each stream's `tasks` stand
/// together.
void convert_in_turns(std::span<const Task> tasks, const Launch<ConvertJob>& conversions) {
  int first = 0;
  for (int i = Intake::kConversionTurns; i < conversions.count; ++i) {
    const int earlier = i - Intake::kConversionTurns;
    if (earlier < first || tasks[earlier].stream != tasks[i].stream) continue;
    if (!conversions.host_jobs[i].needs_a_turn()) continue;
    convert(conversions.part(first, i - first));
    first = i;
  }
  convert(conversions.part(first, conversions.count - first));
}

/// The launch has no jobs if no frame of the batch is read in place.
Launch<BatchedGatherJob> pack_gathers(Batch& batch, cudaStream_t stream) {
  const auto job_of = [](const Task& task) {
    return stream_of(task).intake().in_place_job(task.input->slot);
  };
  if (std::ranges::none_of(batch.tasks(), job_of)) return {};
  return batch.pack(stream, [&](int i) {
    const BatchedGatherJob* job = job_of(batch.tasks()[i]);
    return job != nullptr ? *job : BatchedGatherJob{};
  });
}

static_assert(sizeof(AnalysisJob) + sizeof(ConvertJob) + sizeof(BAdaptJob) + sizeof(BatchedGatherJob) <
              Batch::kFrameBytes);

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(int device) : device_(device) {
    profiler_.name("upload", upload_.get());
    profiler_.name("analysis", analysis_.get());
  }

  [[nodiscard]] std::string name() const override { return "cuda:" + std::to_string(device_); }
  [[nodiscard]] bool encodes() const override { return true; }
  [[nodiscard]] bool needs_polling() const override { return true; }
  [[nodiscard]] std::int64_t load() const override { return load_; }

  std::unique_ptr<BackendStream> open(const StreamConfig& config, const MakeCoder& make_coder) override {
    if (failed_) std::rethrow_exception(error_);
    drop_closed_streams();
    try {
      auto stream = with_device(
          device_, [&] { return std::make_unique<GpuStream>(config, pools_, scratch_, make_coder); });
      load_ += load_of(config);
      ++open_streams_;
      return stream;
    } catch (...) {
      pools_.device.heap().trim(0);  // Otherwise what the stream got would stay idle on a full GPU.
      throw;
    }
  }

  void close(std::unique_ptr<BackendStream> stream) noexcept override {
    load_ -= load_of(stream->config());
    static_cast<GpuStream&>(*stream).leave_other_contexts();
    {
      const std::lock_guard lock(closing_mutex_);
      closing_.emplace_back(static_cast<GpuStream*>(stream.release()));
    }
    drop_closed_streams();
    pools_.device.heap().trim(Heap::kIdleLimit);
    pools_.mapped.heap().trim(Heap::kIdleLimit);
    // Until then, the gaps may be those between the blocks of open streams.
    if (--open_streams_ == 0) pools_.device.heap().trim_with_gaps(Heap::kIdleLimit);
  }

  std::size_t release_idle_memory() override {
    drop_closed_streams();
    pools_.mapped.heap().trim(0);
    return pools_.device.heap().trim(0);
  }

  [[nodiscard]] bool has_room(Phase phase) const override {
    return spans_.has_room() &&
           !(phase == Phase::encode ? encoding_.full() : batches_[static_cast<int>(phase)].full());
  }

  void enqueue(Phase phase, std::span<const Task> tasks) override {
    guarded([&] {
      const RelaxedCapture relaxed;  // A custom stage may allocate or wait.
      check(cudaSetDevice(device_), "start");
      if (idle()) {
        last_progress_ = Clock::now();
        timeout_s_ = 0;
      }
      for (const Task& task : tasks) {
        timeout_s_ = std::max(timeout_s_,
                              task.stream->config().settings.gpu_timeout_s.value_or(kDefaultTimeoutSeconds));
      }
      if (phase == Phase::encode) return encoding_.enqueue(tasks);
      Batch& batch = batches(phase).start();
      batch.start_step(spans_);
      phase == Phase::analyse ? enqueue_analysis(tasks, batch) : enqueue_look_ahead(tasks, batch);
      batch.publish(spans_, nullptr, analysis_.get());
      profiler_.issued(batch, phase);
    });
  }

  void poll(std::vector<Completion>& finished) override {
    guarded([&] {
      const std::size_t before = finished.size();
      for (const Phase phase : {Phase::analyse, Phase::look_ahead}) retire(batches(phase), finished);
      encoding_.poll(finished);
      if (finished.size() > before) last_progress_ = Clock::now();
      if (!idle()) watch();
    });
  }

 private:
  BatchRing<Batch>& batches(Phase phase) { return batches_[static_cast<int>(phase)]; }
  [[nodiscard]] bool idle() const {
    return encoding_.empty() && std::ranges::all_of(batches_, &BatchRing<Batch>::empty);
  }

  /// A closed stream is kept while a caller's CUDA stream has yet to copy a frame into it. That copy may be
  /// queued behind any amount of the caller's own work.
  void drop_closed_streams() {
    const std::lock_guard lock(closing_mutex_);
    std::erase_if(closing_, [](const auto& stream) { return stream->intake().settled(); });
  }

  template <class Work>
  void guarded(Work work) {
    if (failed_) std::rethrow_exception(error_);
    try {
      work();
    } catch (...) {
      pools_.device.heap().abandon();
      pools_.mapped.heap().abandon();
      error_ = std::current_exception();
      failed_ = true;
      throw;
    }
  }

  void enqueue_analysis(std::span<const Task> mixed, Batch& batch) {
    // A custom stage takes its stream's frames together.
    boost::container::static_vector<Task, kMaxBatchFrames> sorted(mixed.begin(), mixed.end());
    std::ranges::sort(sorted, [](const Task& a, const Task& b) {
      return a.stream != b.stream ? std::less()(a.stream, b.stream) : a.input->number < b.input->number;
    });
    const std::span<const Task> tasks(sorted.data(), sorted.size());

    batch.begin(tasks);
    const auto frames = batch.pack(analysis_.get(), [&](int i) {
      const GpuStream& stream = stream_of(tasks[i]);
      return stream.frames().analysis_job(tasks[i].input->number,
                                          stream.intake().picture(tasks[i].input->slot));
    });
    const auto conversions = batch.pack(
        analysis_.get(), [&](int i) { return stream_of(tasks[i]).intake().convert_job(*tasks[i].input); });
    const auto b_adapt = batch.pack(analysis_.get(), [&](int i) {
      return stream_of(tasks[i]).frames().b_adapt_job(tasks[i].input->number);
    });
    const auto gathers = pack_gathers(batch, analysis_.get());

    // Frames from the host go up beside the last batch's analysis. The jobs alone are not worth a stream.
    cudaStream_t uploading = batch.has_host_frames() ? upload_.get() : analysis_.get();
    batch.time_upload(uploading);
    for (const Task& task : tasks) stream_of(task).intake().upload(*task.input, uploading);
    batch.upload(uploading);
    if (uploading != analysis_.get()) order(uploading, analysis_.get(), event_);

    gather(gathers);
    convert_in_turns(tasks, conversions);
    for (int first = 0, count = 0; first < std::ssize(tasks); first += count) {
      count = static_cast<int>(std::ranges::count(tasks, tasks[first].stream, &Task::stream));
      stream_of(tasks[first])
          .run_custom_stages(tasks.subspan(first, count), first, batch.timeline(), analysis_.get());
    }
    analyse(frames);
    estimate_b_adapt_costs(b_adapt);
  }

  void enqueue_look_ahead(std::span<const Task> tasks, Batch& batch) {
    batch.begin(tasks);
    const auto frames = batch.pack(analysis_.get(), [&](int i) {
      return stream_of(tasks[i]).frames().look_ahead_job(tasks[i].plan->picture);
    });
    batch.upload(analysis_.get());
    look_ahead(frames);
  }

  void retire(BatchRing<Batch>& ring, std::vector<Completion>& finished) {
    for (; !ring.empty() && ring[ring.oldest()].done(); ring.retire()) {
      const TraceScope scope("control", "retire");
      Batch& batch = ring[ring.oldest()];
      profiler_.retired(batch);
      batch.end_step(spans_);
      for (const Completion& result : batch.results())
        stream_of(result.task).collect(finished.emplace_back(result));
    }
  }

  /// Looks for a kernel that has faulted or hangs, since neither sets a flag.
  void watch() {
    const auto now = Clock::now();
    if (now < std::max(last_progress_, last_query_) + kQueryPeriod) return;
    last_query_ = now;
    for (cudaStream_t stream : {analysis_.get(), encoding_.oldest_stream()}) {
      if (const cudaError_t status = query(stream); status != cudaErrorNotReady)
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
  Profiler profiler_{device_};
  CudaStream upload_ = make_stream();
  CudaStream analysis_ = make_stream();
  CudaEvent event_ = make_event();
  SpanRing spans_{pools_.device, analysis_.get()};
  /// For the analysis and the look-ahead.
  std::array<BatchRing<Batch>, 2> batches_{{{pools_, kAnalysisBatches}, {pools_, kLookAheadBatches}}};
  EncodeQueue encoding_{device_, pools_, spans_, profiler_, analysis_.get()};
  Scratch scratch_{pools_.device};
  std::atomic<std::int64_t> load_ = 0;
  std::atomic<int> open_streams_ = 0;

  std::mutex closing_mutex_;
  std::vector<std::unique_ptr<GpuStream>> closing_;

  Clock::time_point last_progress_;
  Clock::time_point last_query_;
  double timeout_s_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

std::shared_ptr<GpuBackend> make_backend(int device) {
  // Loading the kernels and starting a memory pool each take over 10 ms.
  auto loading = std::async(std::launch::async, [&] {
    const RelaxedCapture relaxed;
    if (cudaSetDevice(device) == cudaSuccess) load_kernels();
  });
  return with_device(device, [&] { return std::make_shared<CudaBackend>(device); });
}

}  // namespace vpipe::gpu
