#include "io/run/workshop.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "io/base/ffmpeg.hpp"
#include "io/run/ladder.hpp"
#include "vpipe/device.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// One job of a batch may have this many pixels in a picture before it counts as more than one.
constexpr std::int64_t kJobPixels = 1920 * 1080;

void require_sound_ladder(const TranscodeOptions& options) {
  constexpr std::size_t kMostRenditions = 16;
  const Settings& settings = options.settings;
  if (options.ladder.size() > kMostRenditions) throw UsageError("`ladder` has at most 16 renditions");
  if (options.reading.scaling().has_size())
    throw UsageError("`ladder` and `size` both set the size: give only one");
  if (options.writing.clips && !options.writing.clips->length_s)
    throw UsageError("`ladder` cannot go with `clips = scenes`, since each size would find other cuts");
  for (const Rendition& rendition : options.ladder) {
    validate(rendition.scaling);
    if (rendition.name.empty() || std::ranges::count(options.ladder, rendition.name, &Rendition::name) > 1)
      throw UsageError(rendition.name.empty() ? "each rendition of `ladder` needs a name"
                                              : "`ladder` has the rendition " + rendition.name + " twice");
    if (rendition.bitrate && (settings.qp || settings.bitrate || settings.maxrate))
      throw UsageError(
          "the rates of `ladder` cannot go with `qp`, `bitrate` or `maxrate`; with `crf` they are caps");
    validate(settings_for(rendition, settings));
  }
}

TranscodeOptions checked(TranscodeOptions options) {
  validate(options);
  options.engine.codec = options.writing.codec = options.settings.codec;
  options.reading = reading_for(options.settings, options.reading);
  if (options.reading.strict) options.decoding = Decoding::cpu;
  return options;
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

/// libavcodec's encoders spread over the cores themselves, and need fewer jobs.
int usual_jobs_on_one(const Engine& engine, const ReaderOptions& reading) {
  constexpr std::size_t kGpuBytesEach = std::size_t{4} << 30;  // Over twice what 1080p takes.
  constexpr int kMostOnGpu = 5;                                // Eight gain about 3%, for 6 GB more at 1080p.
  constexpr int kMostThatShrink = 14;
  const int cores = av_cpu_count();
  if (!engine.gpu) return std::clamp(cores / 4, 2, 4);
  const GpuProbe gpu = probe_gpu(*engine.gpu);
  const auto fitting = static_cast<int>(std::max<std::size_t>(gpu.memory_bytes / kGpuBytesEach, 2));
  const int usual = std::min({std::max(cores / 2, gpu.decoder_engines + 2), fitting, kMostOnGpu});
  if (!reading.scaling().has_size() && !reading.crop && !reading.fps) return usual;
  // With less to encode than to decode, each NVDEC engine needs a file, and another that is opening or
  // ending.
  return std::max(usual, std::min({2 * gpu.decoder_engines, fitting, kMostThatShrink}));
}

}  // namespace

void validate(const TranscodeOptions& options) {
  validate(options.settings);
  std::ignore = reading_for(options.settings, options.reading);
  validate(options.writing);
  if (options.reading.strict && options.decoding == Decoding::nvdec)
    throw UsageError(
        "`strict` decodes on the CPU, since NVDEC hides damage, so it cannot go with `decoding = nvdec`");
  if (options.writing.clips && options.settings.intra_refresh)
    throw UsageError("`clips` start with IDR pictures, which `intra_refresh` replaces");
  if (options.settings.lossless && (options.reading.scaling().has_size() || !options.ladder.empty()))
    throw UsageError("`lossless` keeps every sample, so it cannot go with `size` or `ladder`");
  if (options.reading.fit && !options.reading.scaling().has_size() && options.ladder.empty())
    throw UsageError("`fit` needs the `size` to fit the picture into");
  if (!options.ladder.empty()) require_sound_ladder(options);
}

DeviceContext::DeviceContext(const TranscodeOptions& options, int jobs)
    : engine(std::async(std::launch::async, choose_engine, options.engine)),
      nvdec(choose_nvdec(options, engine)),
      warming(std::async(std::launch::async, warm_up, engine)),
      peers(jobs) {}

Workshop::State::State(TranscodeOptions given) : options(checked(std::move(given))), whole(options) {}

std::unique_ptr<GpuBalancer::Lease> Workshop::State::admit_job() {
  return balancer ? std::make_unique<GpuBalancer::Lease>(*balancer, kJobPixels) : nullptr;
}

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

int Workshop::usual_parallel_jobs() const {
  const std::set<int> gpus(engine().gpus.begin(), engine().gpus.end());
  const int count = std::max(static_cast<int>(gpus.size()), 1);
  return count * usual_jobs_on_one(engine(), options().reading);
}

}  // namespace vpipe::io
