#include "io/decode/nvdec.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// One engine decodes about as fast as this many cores.
constexpr int kCoresPerEngine = 7;
/// `kEnginesPerStream` engines decode as fast as the GPU encodes one stream, and `kEnginesPerGpu` as fast as
/// it encodes many. More decoders only cost time: each takes 85 ms to start and stop, and holds up every
/// other CUDA call meanwhile.
constexpr int kEnginesPerStream = 4;
constexpr int kEnginesPerGpu = 6;
/// Files that are scaled down need every engine, since the encoder is then the faster.
constexpr int kMostSessions = 7;
/// Files of a few kinds take turns in a folder, and each kind needs decoders of its own.
constexpr int kIdleForEachSession = 2;
/// A short file does better to wait for a session than to take the CPU from the threads that feed the GPU.
constexpr std::chrono::milliseconds kLongestSessionWait{500};
/// Below this size, the cost of each call outweighs the decoding.
constexpr std::int64_t kFewestPixels = 500'000;
/// The CPU decodes this many pixels while the workers start, which is about 500 frames of 1080p.
constexpr std::int64_t kFewestPixelsToShare = 1'000'000'000;
/// From about 8,000 frames of 1080p, the further engines save more time than they take to start.
constexpr std::int64_t kPixelsForAllEngines = 16'000'000'000;
/// Decoded frames that wait their turn may fill this part of the GPU's memory.
constexpr int kMemoryShare = 8;

std::int64_t pixels_of(const CodedVideo& video) {
  return std::int64_t{video.parameters->width} * video.parameters->height;
}

}  // namespace

std::shared_ptr<Nvdec> make_nvdec(NvdecOptions options) {
  return std::make_shared<Nvdec>(std::move(options));
}

DecoderPlan cpu_plan(int peers) {
  // Frame threads often wait for each other, so each video gets more than its share of the cores.
  return {.cpu_threads = peers > 1 ? std::clamp(4 * av_cpu_count() / peers, 2, 16) : 0};
}

DecoderPlan Nvdec::plan(const Workload& work) {
  DecoderPlan plan = cpu_plan(work.peers);
  plan.hardware_was_asked_for = options_.always;
  if (options_.always && !gpu()) throw Error("there is no usable GPU for NVDEC");
  if (const auto obstacle = nvdec_obstacle(*work.video.parameters)) {
    if (options_.always) spdlog::warn("{} is decoded on the CPU: {}", work.video.name, *obstacle);
    return plan;
  }
  // Unless NVDEC was demanded, it gets only the codecs whose every stream it can follow to the end.
  const bool pays =
      pixels_of(work.video) >= kFewestPixels && EntryPoints(*work.video.parameters).is_uniform();
  if (options_.always || (pays && av_cpu_count() < kCoresPerEngine * work.peers)) {
    plan.hardware = open_main(work);
  }
  if (pays && work.can_read_ahead &&
      work.frames.value_or(kFewestPixelsToShare) >= kFewestPixelsToShare / pixels_of(work.video)) {
    plan.plan_workers = [self = shared_from_this(), work, nvdec = plan.hardware != nullptr] {
      return self->plan_workers(work, nvdec);
    };
  }
  return plan;
}

const std::optional<Nvdec::Gpu>& Nvdec::gpu() {
  std::call_once(probed_, [&] {
    const auto index = options_.gpu ? options_.gpu() : std::nullopt;
    if (index) gpu_ = {*index, probe_gpu(*index)};
  });
  return gpu_;
}

bool Nvdec::outruns_encoder() {
  return gpu() && gpu_->probe.decoder_engines >= kEnginesPerStream;
}

/// A lone engine gets two sessions, since each decoder leaves it idle while it parses and copies.
int Nvdec::max_sessions() {
  return gpu() ? std::clamp(gpu_->probe.decoder_engines, 2, kMostSessions) : 0;
}

std::shared_ptr<Decoder> Nvdec::open_main(const Workload& work) {
  const int most = max_sessions();
  const auto longest_wait =
      work.peers > 1 && outruns_encoder() ? kLongestSessionWait : std::chrono::milliseconds(0);
  {
    std::unique_lock lock(mutex_);
    const bool is_free =
        session_freed_.wait_for(lock, longest_wait, [&] { return refused_ || sessions_ < most; });
    if (!options_.always && (!is_free || refused_)) return nullptr;
    ++sessions_;
  }
  try {
    return open(work.video, true);
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    --sessions_;
    refused_ = true;
    if (options_.always) throw Error(std::string("cannot use NVDEC: ") + error.what());
    spdlog::debug("{} is decoded on the CPU: {}", work.video.name, error.what());
    return nullptr;
  }
}

std::shared_ptr<Decoder> Nvdec::open(const CodedVideo& video, bool is_main) {
  std::unique_ptr<NvdecDecoder> decoder;
  {
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find_if(idle_, [&](const auto& d) { return d->can_continue_with(video); });
    if (idle != idle_.end()) {
      decoder = std::move(*idle);
      idle_.erase(idle);
    }
  }
  if (decoder) {
    decoder->continue_with(video);
  } else {
    decoder = std::make_unique<NvdecDecoder>(video, gpu_->index, options_.device_frames);
  }
  return {decoder.release(), [self = shared_from_this(), is_main](NvdecDecoder* finished) {
            std::unique_ptr<NvdecDecoder> leaving(finished);  // It is destroyed after the lock.
            const std::lock_guard lock(self->mutex_);
            if (is_main) --self->sessions_;
            self->session_freed_.notify_one();
            if (!finished->is_reusable()) return;
            self->idle_.push_back(std::move(leaving));
            if (std::ssize(self->idle_) <= kIdleForEachSession * self->max_sessions()) return;
            leaving = std::move(self->idle_.front());
            self->idle_.pop_front();
          }};
}

WorkerPlan Nvdec::plan_workers(const Workload& work, bool main_is_nvdec) {
  // Frames that go back to the host could fill its memory instead.
  if (!gpu() || !options_.device_frames) return {};
  const bool wide = work.video.parameters->format == AV_PIX_FMT_YUV420P10;
  const std::int64_t frame_bytes = pixels_of(work.video) * (wide ? 6 : 3) / 2;
  const auto budget = static_cast<std::int64_t>(gpu_->probe.memory_bytes) / kMemoryShare / work.peers;
  const bool is_long = work.frames > kPixelsForAllEngines / pixels_of(work.video);
  const int useful = !outruns_encoder() ? 1 : is_long ? kEnginesPerGpu : kEnginesPerStream;
  const int decoders = std::min(max_sessions() / work.peers - (main_is_nvdec ? 1 : 0), useful);
  // Several workers are best started at once. A lone worker must leave most runs to the CPU, which is faster.
  return {.decoders = std::max(decoders, 0),
          .frames = budget / frame_bytes,
          .lead = main_is_nvdec || outruns_encoder() ? 0.5 : 3,
          .open = [self = shared_from_this(), &video = work.video] { return self->open(video, false); }};
}

}  // namespace vpipe::io
