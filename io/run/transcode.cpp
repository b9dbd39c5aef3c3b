#include "vpipe/io/transcode.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include "io/base/text.hpp"
#include "io/files/still_names.hpp"
#include "io/run/encode_loop.hpp"
#include "io/run/gpu_balancer.hpp"
#include "io/run/outputs.hpp"
#include "io/write/segments.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/report_file.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::io {
namespace {

/// One job of a batch may have this many pixels in a picture before it counts as more than one.
constexpr std::int64_t kJobPixels = 1920 * 1080;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

TranscodeOptions checked(TranscodeOptions options) {
  validate(options.settings);
  validate(options.reading);
  if (options.reading.strict && options.decoding == Decoding::nvdec)
    throw UsageError(
        "`strict` decodes on the CPU, since NVDEC hides damage, so it cannot go with `decoding = nvdec`");
  if (options.reading.strict) options.decoding = Decoding::cpu;
  return options;
}

/// The job's `InputGuard` must exist.
Outputs open_outputs(const Job& job, WriterOptions options) {
  std::vector outputs = job.outputs.videos();
  outputs.insert(outputs.end(),
                 {job.outputs.recon, job.outputs.stats, job.outputs.summary, job.outputs.report});
  std::erase(outputs, "");
  require_distinct_outputs({job.input}, outputs);
  options.input = job.input;
  return {job.outputs, options};
}

std::shared_ptr<Nvdec> choose_nvdec(const TranscodeOptions& options,
                                    const std::shared_future<Engine>& engine) {
  const bool always = options.decoding == Decoding::nvdec;
  if (!always && (options.decoding == Decoding::cpu || !may_use_gpu(options.engine))) return nullptr;
  const auto gpu = [=, named = options.engine.gpu] {
    return always ? gpu_for_nvdec(named) : engine.get().gpu;
  };
  return make_nvdec({.gpu = gpu, .always = always, .device_frames = may_use_gpu(options.engine)});
}

/// Starting the GPU's context takes longer than opening an input. If it fails, so will the encoder.
void warm_up(const std::shared_future<Engine>& engine) {
  if (const auto gpu = engine.get().gpu) const DeviceStream stream(*gpu);
}

/// What the jobs on one GPU share, or the jobs that use all of a run's GPUs together.
struct DeviceContext {
  explicit DeviceContext(const TranscodeOptions& options, int jobs = 1)
      : engine(std::async(std::launch::async, choose_engine, options.engine)),
        nvdec(choose_nvdec(options, engine)),
        warming(std::async(std::launch::async, warm_up, engine)),
        peers(jobs) {}

  std::shared_future<Engine> engine;
  std::shared_ptr<Nvdec> nvdec;
  std::future<void> warming;
  int peers;  ///< The number of jobs that run here at once.
};

ReaderOptions reading_for(const Job& job, ReaderOptions options, const DeviceContext& device,
                          bool keep_extras) {
  options.input = job.input;
  options.stills = job.stills;
  if (const std::string path = local_name(job.input);
      job.stills.empty() && !is_remote(path) && is_image_pattern(path))
    options.stills = stills_of(path, job.outputs.videos());
  options.nvdec = device.nvdec;
  options.peers = device.peers;
  options.keep_extras = keep_extras;
  options.writers = std::max(static_cast<int>(job.outputs.videos().size()), 1);
  return options;
}

}  // namespace

struct Workshop::State {
  explicit State(TranscodeOptions given) : options(checked(std::move(given))), whole(options) {}

  /// Blocks until a GPU has room for another job of the batch. Returns null if there is no batch.
  std::unique_ptr<GpuBalancer::Lease> admit_job() {
    if (!balancer) return nullptr;
    return std::make_unique<GpuBalancer::Lease>(*balancer, kJobPixels);
  }

  [[nodiscard]] const DeviceContext& device_of(const GpuBalancer::Lease* lease) const {
    return each_gpu.empty() ? whole : each_gpu[lease->gpu_index()];
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  const TranscodeOptions options;
  DeviceContext whole;
  /// A batch on several GPUs has a context for each, so that a file is decoded and encoded on the same GPU.
  std::deque<DeviceContext> each_gpu;
  std::optional<GpuBalancer> balancer;  ///< Only a batch has one.
};

Workshop::Workshop(TranscodeOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Workshop::Workshop(Workshop&& other) noexcept = default;
Workshop& Workshop::operator=(Workshop&& other) noexcept = default;
Workshop::~Workshop() = default;

const TranscodeOptions& Workshop::options() const {
  return state_->options;
}

const Engine& Workshop::engine() const {
  return state_->whole.engine.get();
}

double Workshop::seconds() const {
  return seconds_since(state_->start);
}

void Workshop::set_parallel_jobs(int jobs) {
  if (jobs < 1) throw UsageError("a batch runs at least 1 job at once");
  if (state_->balancer) throw UsageError("set_parallel_jobs() was called twice");
  TranscodeOptions options = state_->options;
  const std::set<int> gpus(options.engine.gpus.begin(), options.engine.gpus.end());
  const int devices = std::max(static_cast<int>(gpus.size()), 1);
  const int jobs_each = (jobs + devices - 1) / devices;
  options.engine.gpus.clear();
  for (const int gpu : gpus) {
    options.engine.gpu = gpu;
    state_->each_gpu.emplace_back(options, jobs_each);
  }
  state_->whole.peers = jobs;
  state_->balancer.emplace(devices, jobs_each * kJobPixels);
}

class Transcode::State {
 public:
  State(Job job, Workshop::State& workshop)
      : job_(std::move(job)),
        options_(workshop.options),
        lease_(workshop.admit_job()),
        device_(workshop.device_of(lease_.get())),
        guard_(job_.stills.empty() ? std::vector{job_.input} : job_.stills),
        outputs_(open_outputs(job_, options_.writing)),
        report_(job_.outputs.report, {job_.input}),
        reader_(reading_for(job_, options_.reading, device_, outputs_.takes_extras())) {
    const Size decoded = reader_.decoded_size();
    const VideoFormat& encoded = reader_.format();
    if (lease_)
      lease_->set_load(std::max(std::int64_t{decoded.width} * decoded.height,
                                std::int64_t{encoded.width} * encoded.height));
  }

  Reader& reader() { return reader_; }
  [[nodiscard]] double seconds() const { return seconds_; }

  void open_encoder() {
    if (encoder_) return;
    Settings settings = options_.settings;
    settings.statistics |= !job_.outputs.stats.empty();
    settings.reconstruction |= !job_.outputs.recon.empty();
    const Engine& engine = device_.engine.get();
    const bool reports = options_.feeds_a_report || !job_.outputs.report.empty();
    const bool sums_up = options_.feeds_a_summary || !job_.outputs.summary.empty();
    // With libavcodec, statistics would slow the run that these describe.
    if (engine.gpu) settings.statistics |= reports || sums_up;
    // A report shows each frame's QP, and only decoding libavcodec's packets tells what QPs it chose.
    if (!engine.gpu) settings.reconstruction |= reports;
    encoder_ = engine.open(reader_.format(), settings);
  }

  /// The encoder is cancelled first, or it would take the reader's end for the end of the video.
  void cancel() {
    if (!encoder_) throw UsageError("cancel() needs an open_encoder() before it");
    encoder_->cancel();
    reader_.stop();
  }

  /// Decoding, submitting and writing each have a thread, so that the slowest alone sets the pace.
  RunStats run(const Observer& observer, const EncodeLoop::FailureHandler& on_failure) {
    if (std::exchange(has_run_, true)) throw UsageError("run() was called twice");
    open_encoder();
    EncodeLoop loop([&](const std::exception& error) {
      if (on_failure) on_failure(error);
      cancel();
    });
    loop.describe(*encoder_, run_config());
    const TimeMeter meter;
    report_.begin(loop.stats());
    outputs_.begin(reader_);
    std::thread feeder([&] { loop.attempt([&] { feed(loop); }); });
    loop.attempt([&] { drain(loop, observer); });
    feeder.join();
    loop.throw_if_failed();
    RunStats stats = loop.stats();
    if (stats.totals.frames > 0) publish(stats, meter);  // An empty stream does not play.
    return stats;
  }

 private:
  void feed(EncodeLoop& loop) {
    const auto length = outputs_.segment_length();
    std::int64_t segment = 0;
    loop.feed(*encoder_, [&]() -> std::optional<EncodeLoop::Input> {
      const auto pts = reader_.next();
      if (!pts) return std::nullopt;
      const bool cuts =
          length && std::exchange(segment, segment_of(*pts, *length)) != segment_of(*pts, *length);
      return EncodeLoop::Input{reader_.frame(), cuts};
    });
    encoder_->finish();
  }

  void drain(EncodeLoop& loop, const Observer& observer) {
    const auto write = [&](const Packet& packet) {
      outputs_.write(job_.number, packet);
      report_.add(packet);
    };
    loop.drain(*encoder_, write, [&](const Packet& packet) {
      if (observer) observer(packet, loop.stats());
    });
  }

  void publish(RunStats& stats, const TimeMeter& meter) {
    stats.decode_errors = reader_.decode_errors();
    stats.nvdec_frames = std::min(reader_.nvdec_frames(), stats.frames_in);
    stats.file_bytes = outputs_.close_video();
    const std::string input = input_name(job_.input);
    if (options_.reading.strict && !reader_.is_intact()) throw Error(input + " is damaged or incomplete");
    const bool is_whole = !reader_.was_stopped();
    stats.is_complete = is_whole && reader_.is_intact() && outputs_.has_every_video();
    stats.take_time(meter);
    seconds_ = seconds_since(start_);
    outputs_.publish(with_bottleneck(summary_of(stats, seconds_), stats, seconds_), is_whole);
    if (stats.decode_errors > 0) spdlog::warn("decode errors in {}: {}", input, stats.decode_errors);
    report_.publish(stats, seconds_);  // The report comes last, so that its failure costs no video.
    outputs_.throw_if_failed();
  }

  [[nodiscard]] RunConfig run_config() const {
    using Source = RunConfig::Source;
    const Reader::InputInfo input = reader_.input_info();
    return {.source = !input.is_stored ? Source::pipe
                      : input.is_raw   ? Source::raw_file
                                       : Source::coded_file,
            .preset = options_.settings.preset,
            .nvdec_could_decode =
                input.suits_nvdec && options_.decoding != Decoding::nvdec && !options_.reading.strict,
            .is_batch = device_.peers > 1,
            .writes_recon = !job_.outputs.recon.empty(),
            .reword_advice = options_.reword_advice};
  }

  Job job_;
  const TranscodeOptions& options_;
  std::unique_ptr<GpuBalancer::Lease> lease_;
  const DeviceContext& device_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  InputGuard guard_;
  Outputs outputs_;
  ReportFile report_;
  Reader reader_;
  std::optional<Encoder> encoder_;
  bool has_run_ = false;
  double seconds_ = 0;
};

Transcode::Transcode(Job job, const Workshop& workshop)
    : state_(std::make_unique<State>(std::move(job), *workshop.state_)) {}

Transcode::~Transcode() = default;

Reader& Transcode::reader() {
  return state_->reader();
}

void Transcode::open_encoder() {
  state_->open_encoder();
}

RunStats Transcode::run(const Observer& observer,
                        const std::function<void(const std::exception&)>& on_failure) {
  return state_->run(observer, on_failure);
}

double Transcode::seconds() const {
  return state_->seconds();
}

void Transcode::cancel() {
  state_->cancel();
}

}  // namespace vpipe::io
