#include "vpipe/io/station.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vpipe::io {

Station::Station(const EngineOptions& options, const std::vector<int>& gpus) {
  if (gpus.empty()) engines_.push_back(choose_engine(options));
  for (const int gpu : gpus) {
    engines_.push_back(choose_engine({Device::cuda, gpu, options.encoder, options.gpu_timeout_s}));
  }
  loads_.resize(engines_.size());
  // The first encoder on a GPU starts its context and loads the kernels.
  for (const Engine& engine : engines_) {
    if (engine.gpu) const Encoder first = engine.open({.width = 16, .height = 16}, {.low_latency = true});
  }
}

std::shared_ptr<Encoder> Station::open(const VideoFormat& format, const Settings& settings) {
  validate(format);
  const std::int64_t load =
      std::int64_t{format.width} * format.height * format.frame_rate.num / format.frame_rate.den + 1;
  std::unique_lock lock(mutex_);
  const auto index = std::ranges::min_element(loads_) - loads_.begin();
  loads_[index] += load;
  lock.unlock();
  const auto close = [this, index, load](Encoder* encoder) {
    delete encoder;
    const std::lock_guard closing(mutex_);
    loads_[index] -= load;
  };
  std::unique_ptr<Encoder> encoder;
  try {
    encoder = std::make_unique<Encoder>(engines_[index].open(format, settings));
  } catch (...) {
    close(nullptr);
    throw;
  }
  return {encoder.release(), close};
}

std::optional<std::int64_t> early_key_frame(std::int64_t number, const Settings& settings) {
  // Multiples of the golden ratio lie evenly round a circle, however many there are.
  const double turn = std::fmod(static_cast<double>(number) * std::numbers::phi, 1);
  const auto frame = static_cast<std::int64_t>(turn * settings.gop);
  return frame > 0 && !settings.intra_refresh ? std::optional(frame) : std::nullopt;
}

}  // namespace vpipe::io
