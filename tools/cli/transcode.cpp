#include "transcode.hpp"

#include <algorithm>
#include <thread>

#include "common/console.hpp"
#include "vpipe/device_stream.hpp"

namespace vpipe::tools {
namespace {

io::ReaderOptions reading(const Job& job, const Workshop& workshop, bool keep_extras) {
  io::ReaderOptions options = reader_options(workshop.options, job.input);
  options.nvdec = workshop.nvdec;
  options.peers = workshop.peers;
  options.keep_extras = keep_extras;
  return options;
}

std::shared_ptr<io::Nvdec> choose_nvdec(const VpipeOptions& options,
                                        const std::shared_future<Engine>& engine) {
  const bool always = options.decoding == Decoding::nvdec;
  if (always && !may_use_gpu(options)) {
    return io::make_nvdec(
        {.gpu = [&] { return gpu_for_nvdec(options.gpu); }, .always = true, .device_frames = false});
  }
  if (options.decoding == Decoding::cpu || !may_use_gpu(options)) return nullptr;
  const auto gpu = [=, &options] { return always ? gpu_for_nvdec(options.gpu) : engine.get().gpu; };
  return io::make_nvdec({.gpu = gpu, .always = always});
}

/// Starting the GPU's context takes longer than opening an input. If it fails, so will the encoder.
void warm_up(const std::shared_future<Engine>& engine) {
  if (const auto gpu = engine.get().gpu) const DeviceStream stream(*gpu);
}

}  // namespace

Workshop::Workshop(const VpipeOptions& run_options)
    : options(run_options),
      engine(std::async(std::launch::async, choose_engine, std::cref(options))),
      nvdec(choose_nvdec(options, engine)),
      warming_(std::async(std::launch::async, warm_up, engine)) {}

Transcode::Transcode(const Job& job, const Workshop& workshop)
    : job_(job),
      workshop_(workshop),
      outputs_(job.outputs, workshop.options.writing),
      reader_(reading(job, workshop, outputs_.takes_extras())) {}

void Transcode::open_encoder() {
  encoder_ = workshop_.engine.get().open(reader_.format(), workshop_.options.settings);
}

/// Decoding, copying into the ring and writing each have a thread, so that the slowest alone sets the pace.
Figures Transcode::run(const Observer& observer,
                       const std::function<void(const std::exception&)>& on_failure) {
  Figures figures{.encoder = encoder_->name(), .device = encoder_->device()};
  std::once_flag failed;
  std::exception_ptr error;
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      std::call_once(failed, [&, current = std::current_exception()] {
        error = current;
        if (on_failure) on_failure(failure);
      });
      reader_.stop();
      encoder_->cancel();
    }
  };
  outputs_.begin(reader_);
  std::thread feeder([&] { guarded([&] { figures.frames_in = feed(); }); });
  guarded([&] { drain(observer, figures); });
  feeder.join();
  if (error) std::rethrow_exception(error);
  if (figures.totals.frames == 0) return figures;  // Interrupted at once; an empty stream does not play.

  figures.decode_errors = reader_.decode_errors();
  figures.nvdec_frames = std::min(reader_.nvdec_frames(), figures.frames_in);
  figures.file_bytes = outputs_.close_video();
  outputs_.publish(figures.summary(clock_.seconds()));
  if (figures.decode_errors > 0) {
    warn("decode errors in " + (job_.input == "-" ? "standard input" : job_.input) + ": " +
         std::to_string(figures.decode_errors));
  }
  return figures;
}

std::int64_t Transcode::feed() {
  std::int64_t frames = 0;
  for (; reader_.next(); ++frames) encoder_->submit(reader_.frame());
  encoder_->finish();
  return frames;
}

void Transcode::drain(const Observer& observer, Figures& figures) {
  while (const auto packet = encoder_->receive()) {
    outputs_.write(job_.number, *packet);
    figures.totals.add(*packet);
    const double end = static_cast<double>(packet->pts + packet->duration) / io::kPtsPerSecond;
    figures.video_seconds = std::max(figures.video_seconds, end);
    observer(*packet, figures);
  }
}

}  // namespace vpipe::tools
