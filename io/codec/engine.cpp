#include "vpipe/io/engine.hpp"

#include <spdlog/spdlog.h>

#include <set>
#include <utility>

#include "io/base/ffmpeg.hpp"
#include "io/base/text.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/libavcodec.hpp"

namespace vpipe::io {
namespace {

bool names(const EngineOptions& options, const char* encoder) {
  return av_strcasecmp(options.encoder.c_str(), encoder) == 0;
}

/// The GPU that was named, or else the first that is usable, or else GPU 0 with its reason.
std::pair<int, GpuProbe> find_gpu(std::optional<int> named) {
  const int first = named.value_or(0);
  const GpuProbe probe = probe_gpu(first);
  if (named || probe.status == GpuStatus::usable) return {first, probe};
  for (int index = 1; index < gpu_count(); ++index) {
    if (const GpuProbe other = probe_gpu(index); other.status == GpuStatus::usable) return {index, other};
  }
  return {first, probe};
}

/// Each must be usable, since all were named.
std::string names_of(const std::vector<int>& gpus) {
  std::set<std::string> names;
  for (const int gpu : gpus) {
    const GpuProbe probe = probe_gpu(gpu);
    if (probe.status != GpuStatus::usable) throw Error("no usable GPU: " + probe.description);
    names.insert(probe.description);
  }
  return joined(names, "; ");
}

}  // namespace

std::string Engine::device() const {
  if (!gpu) return "cpu";
  std::set<std::string> devices;
  for (const int index : gpus.empty() ? std::vector{*gpu} : gpus)
    devices.insert("cuda:" + std::to_string(index));
  return joined(devices, ",");
}

Engine Engine::on(int one_gpu) const {
  return {.gpu = one_gpu, .name = probe_gpu(one_gpu).description, .gpu_timeout_s = gpu_timeout_s};
}

std::string Engine::description() const {
  return gpu ? "the GPU encoder on " + device() + " (" + name + ")" : name + " on the CPU";
}

std::string Engine::fallback_notice() const {
  if (fallback_reason.empty()) return {};
  return "no usable GPU, so encoding with " + description() + ": " + fallback_reason;
}

void Engine::announce_fallback() const {
  if (!fallback_reason.empty()) spdlog::info("{}", fallback_notice());
}

Engine Engine::writing(Standard codec) const {
  Engine engine = *this;
  if (!gpu) engine.name = find_codec(is_any_encoder ? "auto" : name, codec);
  return engine;
}

Encoder Engine::open(const VideoFormat& format, Settings settings) const {
  if (!gpu) return {format, settings, open_codec(writing(settings.codec).name, format, settings)};
  settings.gpu = *gpu;
  if (!gpus.empty()) settings.gpus = gpus;
  if (!settings.gpu_timeout_s) settings.gpu_timeout_s = gpu_timeout_s;
  return {format, settings};
}

ReaderOptions reading_for(const Settings& settings, ReaderOptions reading) {
  reading.codec = settings.codec;
  reading.lossless = settings.lossless;
  validate(reading);
  if (settings.codec == Standard::hevc) return reading;
  if (reading.bit_depth == kSourceDepth) reading.bit_depth = 8;
  if (reading.bit_depth != 8)
    throw UsageError("`bit_depth = " + std::to_string(reading.bit_depth) + "` needs `codec = hevc`");
  return reading;
}

bool may_use_gpu(const EngineOptions& options) {
  return options.device != Device::cpu && (names(options, "auto") || names(options, "gpu"));
}

int gpu_for_nvdec(std::optional<int> named) {
  const auto [index, probe] = find_gpu(named);
  if (probe.status != GpuStatus::usable) throw Error("no usable GPU for NVDEC: " + probe.description);
  return index;
}

Engine choose_engine(const EngineOptions& options) {
  const bool needs_gpu = options.device == Device::cuda || names(options, "gpu");
  if (needs_gpu && !may_use_gpu(options)) {
    throw UsageError("the encoder " + options.encoder + " cannot run on the device " +
                     (options.device == Device::cpu ? "cpu" : "cuda"));
  }
  if (!may_use_gpu(options))
    return {.name = find_codec(options.encoder, options.codec), .is_any_encoder = names(options, "auto")};
  const auto [index, probe] = find_gpu(options.gpus.empty() ? options.gpu : options.gpus.front());
  if (probe.status == GpuStatus::usable) {
    const bool splits_gops = options.gpus.size() > 1;
    return {.gpu = index,
            .name = splits_gops ? names_of(options.gpus) : probe.description,
            .gpu_timeout_s = probe.emulated ? std::nullopt : options.gpu_timeout_s,
            .gpus = splits_gops ? options.gpus : std::vector<int>()};
  }
  const std::string failure = "no usable GPU: " + probe.description;
  if (needs_gpu) throw Error(failure);
  try {
    return {.name = find_codec("auto", options.codec),
            .fallback_reason = probe.description,
            .is_any_encoder = true};
  } catch (const Error& no_codec) {
    throw Error(failure + "; and " + no_codec.what());
  }
}

}  // namespace vpipe::io
