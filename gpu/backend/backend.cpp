#include <algorithm>
#include <functional>
#include <mutex>
#include <sstream>
#include "gpu/platform/driver.hpp"

#include "gpu/backend/backends.hpp"
#include "gpu/backend/batch_ring.hpp"
#include "gpu/backend/encode_batch.hpp"
#include "gpu/backend/profiler.hpp"
#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

// Analysis has one batch uploading and one running; encoding has one queued, one in its anchors and one on
// each side stream.
constexpr int kAnalysisBatches = 2;
constexpr int kLookAheadBatches = 2;
constexpr int kEncodeBatches = 2 + kSideStreams;

/// How often a poll that finds no flag asks the driver whether a kernel has faulted.
constexpr std::chrono::milliseconds kQueryPeriod{5};

/// The timeout is long, because a caller's kernel that fills the GPU looks just like one of ours that hangs.
constexpr double kDefaultTimeoutSeconds = 600;

/// Whether each of a batch's kernels waits for the one before. Rate control makes a picture wait for the last
/// one's size, and in a lone stream without B pictures each picture waits for its reference.
bool is_chained(std::span<const Task> tasks) {
  const CodingTools& tools = stream_of(tasks.front()).tools();
  return tools.rate_control() != RateControl::none ||
         (tools.bframes == 0 &&
          std::ranges::count(tasks, tasks.front().stream, &Task::stream) == std::ssize(tasks));
}

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(int device) : device_(device) {
    check(cudaMemsetAsync(spans_.get(), 0, kSpanRing * sizeof(Span), analysis_.get()), "clear memory");
    check(cudaMemsetAsync(clocks_.get(), 0, sizeof(GpuClocks), analysis_.get()), "clear memory");
  }

  [[nodiscard]] std::string name() const override { return "cuda:" + std::to_string(device_); }
  [[nodiscard]] bool encodes() const override { return true; }
  [[nodiscard]] bool needs_polling() const override { return true; }

  std::unique_ptr<BackendStream> open(const StreamConfig& config, const MakeCoder& make_coder) override {
    if (failed_) std::rethrow_exception(error_);
    drop_closed_streams();
    try {
      return with_device(
          device_, [&] { return std::make_unique<GpuStream>(config, pools_, make_coder, fetch_.get()); });
    } catch (...) {
      pools_.device.heap().trim(0);  // Otherwise what the stream got would stay idle on a full GPU.
      throw;
    }
  }

  void close(std::unique_ptr<BackendStream> stream) noexcept override {
    {
      const std::lock_guard lock(closing_mutex_);
      closing_.emplace_back(static_cast<GpuStream*>(stream.release()));
    }
    drop_closed_streams();
    pools_.device.heap().trim(Heap::kIdleLimit);
  }

  std::size_t release_idle_memory() override {
    drop_closed_streams();
    pools_.mapped.heap().trim(0);
    return pools_.device.heap().trim(0);
  }

  [[nodiscard]] bool has_room(Phase phase) const override {
    const auto leaves_spans = [&](const BatchRing& ring) {
      return ring.spans_held(next_span_) + kMaxBatchLaunches + 1 < kSpanRing;
    };
    return !batches_[static_cast<int>(phase)].full() && std::ranges::all_of(batches_, leaves_spans);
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
      Batch& batch = batches(phase).start();
      if (phase == Phase::analyse) enqueue_analysis(tasks, batch);
      if (phase == Phase::look_ahead) enqueue_look_ahead(tasks, batch);
      if (phase == Phase::encode) enqueue_encoding(Rounds(tasks), batch);
      profiler_.issued(batch, phase);
    });
  }

  void poll(std::vector<Completion>& finished) override {
    guarded([&] {
      const std::size_t before = finished.size();
      for (const Phase phase : {Phase::analyse, Phase::look_ahead, Phase::encode}) retire(phase, finished);
      if (finished.size() > before) last_progress_ = Clock::now();
      if (!idle()) watch();
    });
  }

 private:
  CudaStream make_side_stream() { return profiler_.named("side", make_stream(Priority::high)); }
  BatchRing& batches(Phase phase) { return batches_[static_cast<int>(phase)]; }
  [[nodiscard]] bool idle() const { return std::ranges::all_of(batches_, &BatchRing::empty); }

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

    batch.begin(tasks, spans_.get(), next_span_, is_chained(mixed));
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

    // Frames from the host go up beside the last batch's analysis. The jobs alone are not worth a stream.
    cudaStream_t uploading = batch.has_host_frames() ? upload_.get() : analysis_.get();
    batch.time_upload(uploading);
    for (const Task& task : tasks) stream_of(task).intake().upload(*task.input, uploading);
    batch.upload(uploading);
    if (uploading != analysis_.get()) order(uploading, analysis_.get(), event_);

    convert(conversions);
    for (int first = 0, count = 0; first < std::ssize(tasks); first += count) {
      count = static_cast<int>(std::ranges::count(tasks, tasks[first].stream, &Task::stream));
      stream_of(tasks[first])
          .run_custom_stages(tasks.subspan(first, count), first, batch.timeline(), analysis_.get());
    }
    analyse(frames);
    estimate_b_adapt_costs(b_adapt);
    next_span_ = batch.publish(nullptr, analysis_.get());
  }

  void enqueue_look_ahead(std::span<const Task> tasks, Batch& batch) {
    batch.begin(tasks, spans_.get(), next_span_, is_chained(tasks));
    const auto frames = batch.pack(analysis_.get(), [&](int i) {
      return stream_of(tasks[i]).frames().look_ahead_job(tasks[i].plan->picture);
    });
    batch.upload(analysis_.get());
    look_ahead(frames);
    next_span_ = batch.publish(nullptr, analysis_.get());
  }

  void enqueue_encoding(const Rounds& rounds, Batch& batch) {
    const auto tasks = rounds.tasks();
    side_ = (side_ + 1) % kSideStreams;
    cudaStream_t side = side_streams_[side_].get();
    batch.begin(tasks, spans_.get(), next_span_, is_chained(tasks));
    cudaStream_t anchors = choose_anchor_stream(batch, side);
    const auto errors = batch.pack(side, [&](int i) { return stream_of(tasks[i]).error_job(tasks[i]); });

    EncodeBatch pictures(batch, rounds, {prepare_.get(), anchors, side, side_}, event_);
    stream_of(tasks.front()).coder().enqueue(pictures);
    batch.end_chain(anchors);
    pictures.move_to(side);

    sum_squared_errors(errors);
    for (const Task& task : tasks) stream_of(task).download(task, side);
    // Each reading of the GPU's clocks must follow the last. A CUDA stream of its own for that would spend
    // its time waiting, and hold up whichever other stream shares its hardware queue.
    check(cudaStreamWaitEvent(side, published_.get(), 0), "wait for an event");
    next_span_ = batch.publish(clocks_.get(), side);
    check(cudaEventRecord(published_.get(), side), "record an event");
  }

  /// Returns the CUDA stream for a batch's anchors, and makes it wait for the earlier anchors that they
  /// predict from. Batches of cameras seldom share a video stream, so their anchors go on the side streams. A
  /// slow key picture then holds up no other batch, and the short kernels of each fill the others' gaps.
  cudaStream_t choose_anchor_stream(const Batch& batch, cudaStream_t side) {
    const auto is_live = [](const Task& task) { return task.stream->config().rings.is_live(); };
    cudaStream_t chosen = std::ranges::all_of(batch.tasks(), is_live) ? side : anchors_.get();
    batches(Phase::encode).for_each_but_the_newest([&](const Batch& earlier) {
      batch.follow(earlier, chosen);
    });
    return chosen;
  }

  void retire(Phase phase, std::vector<Completion>& finished) {
    while (const Batch* batch = batches(phase).retire()) {
      const TraceScope scope("control", "retire");
      profiler_.retired(*batch, phase);
      for (const Task& task : batch->tasks()) {
        Completion& done = finished.emplace_back(Completion{task});
        if (phase == Phase::encode) done.interval = batch->interval();
        stream_of(task).collect(done);
      }
      batch->share_times(std::span(finished).last(batch->tasks().size()));
    }
  }

  /// Looks for a kernel that has faulted or hangs, since neither sets a flag.
  void watch() {
    const auto now = Clock::now();
    if (now < std::max(last_progress_, last_query_) + kQueryPeriod) return;
    last_query_ = now;
    for (const CudaStream* stream : {&analysis_, &side_streams_[side_]}) {  // The last batches end on them.
      if (const cudaError_t status = query(stream->get()); status != cudaErrorNotReady)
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
  CudaStream upload_ = profiler_.named("upload", make_stream());
  CudaStream analysis_ = profiler_.named("analysis", make_stream());
  CudaStream prepare_ = profiler_.named("prepare", make_stream());
  // These have priority, because each of their kernels waits for the last. The other streams' work fills the
  // gaps.
  CudaStream anchors_ = profiler_.named("anchors", make_stream(Priority::high));
  std::array<CudaStream, kSideStreams> side_streams_{make_side_stream(), make_side_stream(),
                                                     make_side_stream(), make_side_stream()};
  /// All video streams share this, because creating a CUDA stream can wait for every running kernel.
  CudaStream fetch_ = make_stream();
  CudaEvent event_ = make_event();
  CudaEvent published_ = make_event();
  Buffer<Span> spans_ = pools_.device.take<Span>(kSpanRing);
  Buffer<GpuClocks> clocks_ = pools_.device.take<GpuClocks>(1);
  int next_span_ = 0;
  int side_ = 0;
  std::array<BatchRing, 3> batches_{
      {{pools_, kAnalysisBatches}, {pools_, kLookAheadBatches}, {pools_, kEncodeBatches}}};  ///< By phase.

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
