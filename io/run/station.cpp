#include "vpipe/io/station.hpp"

#include <atomic>
#include <cmath>
#include <numbers>

#include "io/run/gpu_balancer.hpp"

namespace vpipe::io {
namespace {

std::vector<Engine> started_engines(const EngineOptions& options, const std::vector<int>& gpus) {
  std::vector<Engine> engines;
  if (gpus.empty()) engines.push_back(choose_engine(options));
  for (const int gpu : gpus)
    engines.push_back(
        choose_engine({Device::cuda, gpu, options.encoder, options.gpu_timeout_s, {}, options.codec}));
  // The first encoder on a GPU starts its context and loads the kernels.
  for (const Engine& engine : engines) {
    if (engine.gpu)
      const Encoder first =
          engine.open({.width = 16, .height = 16}, {.low_latency = true, .codec = options.codec});
  }
  return engines;
}

}  // namespace

struct Station::State {
  explicit State(std::vector<Engine> started) : engines(std::move(started)), balancer(engines.size()) {}

  std::vector<Engine> engines;
  GpuBalancer balancer;
  std::atomic<std::int64_t> feeds = 0;
};

Station::Station(const EngineOptions& options, const std::vector<int>& gpus)
    : state_(std::make_unique<State>(started_engines(options, gpus))) {}

Station::~Station() = default;

const std::vector<Engine>& Station::engines() const {
  return state_->engines;
}

std::shared_ptr<Encoder> Station::open(const VideoFormat& format, const Settings& settings) {
  validate(format);
  const std::int64_t pixels_per_second =
      std::int64_t{format.width} * format.height * format.frame_rate.num / format.frame_rate.den + 1;
  const auto lease = std::make_shared<GpuBalancer::Lease>(state_->balancer, pixels_per_second);
  lease->set_load(pixels_per_second);
  // The deleter holds the lease, so the load counts until the encoder is gone.
  return {new Encoder(state_->engines[lease->gpu_index()].open(format, settings)),
          [lease](Encoder* encoder) { delete encoder; }};
}

std::int64_t Station::next_feed_number() {
  return state_->feeds++;
}

std::optional<std::int64_t> early_key_frame(std::int64_t number, const Settings& settings) {
  // Multiples of the golden ratio lie evenly round a circle, however many there are.
  const double turn = std::fmod(static_cast<double>(number) * std::numbers::phi, 1);
  const auto frame = static_cast<std::int64_t>(turn * settings.gop);
  return frame > 0 && !settings.intra_refresh ? std::optional(frame) : std::nullopt;
}

}  // namespace vpipe::io
