#include "src/backend.hpp"

#include <algorithm>
#include <driver.hpp>
#include <functional>
#include <mutex>
#include <sstream>

#include "gpu/rate/rate.hpp"
#include "gpu/runtime/backends.hpp"
#include "gpu/runtime/batch_ring.hpp"
#include "gpu/runtime/gpu_stream.hpp"
#include "gpu/runtime/profiler.hpp"
#include "gpu/runtime/rounds.hpp"
#include "src/profile/tracing.hpp"
#include "src/stream.hpp"

namespace vpipe::gpu {
namespace {

// Analysis has one batch uploading and one running; encoding has one queued, one in its anchors and one in
// each lane.
constexpr int kAnalysisBatches = 2;
constexpr int kLookBatches = 2;
constexpr int kEncodeBatches = 2 + kLanes;

/// How often a poll that finds no flag asks the driver whether a kernel has faulted.
constexpr std::chrono::milliseconds kQueryPeriod{5};

/// Long, since a caller's kernel that fills the GPU looks just like one of ours that hangs.
constexpr double kDefaultTimeoutSeconds = 600;

GpuStream& stream_of(const Task* task) {
  return *static_cast<GpuStream*>(task->memory);
}

/// A rate makes each picture wait for the last one's size, and a lone stream without B pictures is one chain.
bool is_chained(std::span<Task* const> tasks) {
  const CodingTools& tools = stream_of(tasks.front()).tools();
  return tools.rate_control() != RateControl::none ||
         (tools.bframes == 0 &&
          std::ranges::count(tasks, tasks.front()->memory, &Task::memory) == std::ssize(tasks));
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

  std::unique_ptr<BackendStream> open(const VideoFormat& format, const Settings& settings,
                                      const Rings& rings) override {
    if (failed_) std::rethrow_exception(error_);
    drop_closed_streams();
    try {
      return with_device(device_, [&] {
        return std::make_unique<GpuStream>(pools_, format, settings, rings, fetch_.get());
      });
    } catch (...) {
      pools_.device.heap().trim(0);  // What it got would stay idle, on a GPU that is short of memory.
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

  void enqueue(Phase phase, std::span<Task* const> tasks) override {
    guarded([&] {
      const RelaxedCapture relaxed;  // A custom stage may allocate or wait.
      check(cudaSetDevice(device_), "start");
      if (idle()) {
        last_progress_ = Clock::now();
        timeout_s_ = 0;
      }
      for (const Task* task : tasks) {
        timeout_s_ =
            std::max(timeout_s_, stream_of(task).settings().gpu_timeout_s.value_or(kDefaultTimeoutSeconds));
      }
      Batch& batch = batches(phase).start();
      if (phase == Phase::analyse) enqueue_analysis(tasks, batch);
      if (phase == Phase::look) enqueue_look(tasks, batch);
      if (phase == Phase::encode) enqueue_encoding(Rounds(tasks), batch);
      profiler_.issued(batch, phase);
    });
  }

  void poll(std::vector<Task*>& finished) override {
    guarded([&] {
      const std::size_t before = finished.size();
      for (const Phase phase : {Phase::analyse, Phase::look, Phase::encode}) retire(phase, finished);
      if (finished.size() > before) last_progress_ = Clock::now();
      if (!idle()) watch();
    });
  }

 private:
  CudaStream make_lane() { return profiler_.named("lane", make_stream(Priority::high)); }
  BatchRing& batches(Phase phase) { return batches_[static_cast<int>(phase)]; }
  [[nodiscard]] bool idle() const { return std::ranges::all_of(batches_, &BatchRing::empty); }

  /// A caller's stream may have yet to copy into one, behind any amount of its own work.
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

  void enqueue_analysis(std::span<Task* const> mixed, Batch& batch) {
    // A custom stage takes its stream's frames together.
    boost::container::static_vector<Task*, kMaxBatchFrames> sorted(mixed.begin(), mixed.end());
    std::ranges::sort(sorted, [](const Task* a, const Task* b) {
      return a->stream != b->stream ? std::less()(a->stream, b->stream) : a->stats.frame < b->stats.frame;
    });
    const std::span<Task* const> tasks(sorted.data(), sorted.size());
    batch.begin(tasks, spans_.get(), next_span_, is_chained(mixed));
    const auto frames = batch.pack(analysis_.get(), [&](int i) {
      const GpuStream& stream = stream_of(tasks[i]);
      return stream.frames().analysis_job(*tasks[i], stream.intake().picture(tasks[i]->slot));
    });
    const auto conversions = batch.pack(
        analysis_.get(), [&](int i) { return stream_of(tasks[i]).intake().convert_job(*tasks[i]); });
    const auto surveys = batch.pack(
        analysis_.get(), [&](int i) { return stream_of(tasks[i]).frames().survey_job(*tasks[i]); });
    // Frames from the host go up beside the last batch's analysis. The jobs alone are not worth a stream.
    cudaStream_t uploading = batch.has_host_frames() ? upload_.get() : analysis_.get();
    batch.time_upload(uploading);
    for (const Task* task : tasks) stream_of(task).intake().upload(*task, uploading);
    batch.upload(uploading);
    if (uploading != analysis_.get()) order(uploading, analysis_.get(), event_);
    convert(conversions);
    for (int first = 0, count = 0; first < std::ssize(tasks); first += count) {
      count = static_cast<int>(std::ranges::count(tasks, tasks[first]->stream, &Task::stream));
      stream_of(tasks[first])
          .run_custom_stages(tasks.subspan(first, count), first, batch.timeline(), analysis_.get());
    }
    analyse(frames);
    survey(surveys);
    next_span_ = batch.publish(nullptr, analysis_.get());
  }

  void enqueue_look(std::span<Task* const> tasks, Batch& batch) {
    batch.begin(tasks, spans_.get(), next_span_, is_chained(tasks));
    const auto frames =
        batch.pack(analysis_.get(), [&](int i) { return stream_of(tasks[i]).frames().look_job(*tasks[i]); });
    batch.upload(analysis_.get());
    look(frames);
    next_span_ = batch.publish(nullptr, analysis_.get());
  }

  void enqueue_encoding(const Rounds& rounds, Batch& batch) {
    const auto tasks = rounds.tasks();
    lane_ = (lane_ + 1) % kLanes;
    last_ = prepare_.get();
    batch.begin(tasks, spans_.get(), next_span_, is_chained(tasks));
    choose_chain(batch);
    const auto sources =
        batch.pack(prepare_.get(), [&](int i) { return stream_of(tasks[i]).prepare_job(*tasks[i]); });
    const auto pictures = batch.pack(prepare_.get(), [&](int i) {
      return stream_of(tasks[i]).picture_job(*tasks[i], lane_, rounds.place(i));
    });
    const auto errors =
        batch.pack(lanes_[lane_].get(), [&](int i) { return stream_of(tasks[i]).error_job(*tasks[i]); });
    if (tasks.front()->plan.rate_control == RateControl::none) {
      batch.upload(prepare_.get());
      code_freely(rounds, sources, pictures);
    } else {
      const auto rates =
          batch.pack(prepare_.get(), [&](int i) { return stream_of(tasks[i]).rate_job(*tasks[i]); });
      batch.upload(prepare_.get());
      code_to_rate(rounds, {sources, pictures, rates});
    }
    batch.end_chain(chain_->get());
    go_on(lanes_[lane_]);
    sum_squared_errors(errors);
    for (const Task* task : tasks) stream_of(task).download(*task, last_);
    // Each reading of the clocks follows the last. A stream for that would spend its time waiting, and hold
    // up whichever other one shares its hardware queue.
    check(cudaStreamWaitEvent(last_, published_.get(), 0), "wait for an event");
    next_span_ = batch.publish(clocks_.get(), last_);
    check(cudaEventRecord(published_.get(), last_), "record an event");
  }

  /// Cameras' batches seldom share a video stream, so their anchors run side by side, each in its lane. One
  /// with a key picture then leaves the GPU to the others, and the short kernels of each fill the others'
  /// gaps.
  void choose_chain(const Batch& batch) {
    const auto is_live = [](const Task* task) { return task->stream->frames_held() <= kLiveFramesHeld; };
    chain_ = std::ranges::all_of(batch.tasks(), is_live) ? &lanes_[lane_] : &anchors_;
    batches(Phase::encode).for_each_but_the_newest([&](const Batch& earlier) {
      batch.follow(earlier, chain_->get());
    });
  }

  /// Makes the batch's further work follow on `next`.
  cudaStream_t go_on(const CudaStream& next) {
    if (last_ != next.get()) order(last_, next.get(), event_);
    return last_ = next.get();
  }

  template <class Job>
  Launch<Job> in_round(const Launch<Job>& jobs, const Rounds::Round& round) {
    return jobs.part(round.first, round.count).on(go_on(round.anchors ? *chain_ : lanes_[lane_]));
  }

  void code_freely(const Rounds& rounds, const Launch<PrepareJob>& sources, const Pictures& pictures) {
    prepare_sources(sources);
    prepare_pictures(pictures);
    for (const Rounds::Round& round : rounds) {
      const Pictures part = in_round(pictures, round);
      choose_modes(part);
      code_macroblocks(part);
      // No later picture waits for the slices, and they need not wait for the last deblocking.
      if (round.first + round.count == pictures.count) write_slices(pictures.on(go_on(lanes_[lane_])));
      last_ = part.stream;
      make_references(part);
    }
  }

  void code_to_rate(const Rounds& rounds, const RatedPictures& all) {
    map_qps(all.sources);
    for (const Rounds::Round& round : rounds)
      code_pictures_to_rate(
          {in_round(all.sources, round), in_round(all.pictures, round), in_round(all.rates, round)});
  }

  void retire(Phase phase, std::vector<Task*>& finished) {
    while (const Batch* batch = batches(phase).retire()) {
      const TraceScope scope("control", "retire");
      profiler_.retired(*batch, phase);
      batch->share_times();
      for (Task* task : batch->tasks()) {
        GpuStream& stream = stream_of(task);
        if (phase == Phase::analyse) stream.collect_analysis(*task);
        if (phase == Phase::look) stream.frames().collect_look(*task);
        if (phase == Phase::encode) {
          task->stats.gpu_interval = batch->interval();
          stream.collect_encoding(*task);
        }
        finished.push_back(task);
      }
    }
  }

  /// A kernel that faults or never ends sets no flag.
  void watch() {
    const auto now = Clock::now();
    if (now < std::max(last_progress_, last_query_) + kQueryPeriod) return;
    last_query_ = now;
    for (const CudaStream* stream : {&analysis_, &lanes_[lane_]}) {  // The last batches end on them.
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
  // These are chains, each link waiting for the last; the other streams' work fills their gaps.
  CudaStream anchors_ = profiler_.named("anchors", make_stream(Priority::high));
  std::array<CudaStream, kLanes> lanes_{make_lane(), make_lane(), make_lane(), make_lane()};
  CudaStream fetch_ = make_stream();  ///< Shared: creating a stream can wait for every running kernel.
  CudaEvent event_ = make_event();
  CudaEvent published_ = make_event();
  Buffer<Span> spans_ = pools_.device.take<Span>(kSpanRing);
  Buffer<GpuClocks> clocks_ = pools_.device.take<GpuClocks>(1);
  int next_span_ = 0;
  int lane_ = 0;
  const CudaStream* chain_ = nullptr;  ///< For the anchors of the batch that is being enqueued.
  cudaStream_t last_ = nullptr;        ///< Of the latest work of the batch that is being enqueued.
  std::array<BatchRing, 3> batches_{
      {{pools_, kAnalysisBatches}, {pools_, kLookBatches}, {pools_, kEncodeBatches}}};  ///< By phase.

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
