#include "vpipe/io/transcode.hpp"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "io/log.hpp"
#include "io/read/input_files.hpp"
#include "io/read/still_names.hpp"
#include "io/write/segments.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/bottleneck.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/trace.hpp"

namespace vpipe::io {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

TranscodeOptions checked(TranscodeOptions options) {
  validate(options.settings);
  validate(options.reading);
  if (options.reading.strict && options.decoding == Decoding::nvdec)
    throw UsageError(
        "--strict decodes on the CPU, since NVDEC hides damage, so it cannot go with --decoder nvdec");
  if (options.reading.strict) options.decoding = Decoding::cpu;
  return options;
}

/// The job's `InputGuard` must exist.
Outputs open_outputs(const Job& job, WriterOptions options) {
  std::vector outputs = job.outputs.videos();
  outputs.insert(outputs.end(),
                 {job.outputs.recon, job.outputs.stats, job.outputs.summary, job.outputs.report});
  std::erase(outputs, "");
  require_distinct_files(job.input, outputs);
  options.input = job.input;
  return {job.outputs, options};
}

ReaderOptions reading(const Job& job, const Workshop& workshop, bool keep_extras) {
  ReaderOptions options = workshop.options.reading;
  options.input = job.input;
  options.stills = job.stills;
  if (const std::string path = local_name(job.input);
      job.stills.empty() && !is_remote(path) && is_image_pattern(path))
    options.stills = stills_of(path, job.outputs.videos());
  options.nvdec = workshop.nvdec;
  options.peers = workshop.peers;
  options.keep_extras = keep_extras;
  options.writers = std::max(static_cast<int>(job.outputs.videos().size()), 1);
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

}  // namespace

Workshop::Workshop(TranscodeOptions run_options)
    : options(checked(std::move(run_options))),
      engine(std::async(std::launch::async, choose_engine, options.engine)),
      nvdec(choose_nvdec(options, engine)),
      warming_(std::async(std::launch::async, warm_up, engine)) {}

double Workshop::seconds() const {
  return seconds_since(start_);
}

Transcode::Transcode(Job job, const Workshop& workshop)
    : job_(std::move(job)),
      workshop_(workshop),
      guard_(job_.stills.empty() ? std::vector{job_.input} : job_.stills),
      outputs_(open_outputs(job_, workshop.options.writing)),
      report_(job_.outputs.report, {job_.input}),
      reader_(reading(job_, workshop, outputs_.takes_extras())) {}

void Transcode::open_encoder() {
  if (encoder_) return;
  Settings settings = workshop_.options.settings;
  settings.statistics |= !job_.outputs.stats.empty();
  settings.reconstruction |= !job_.outputs.recon.empty();
  const Engine& engine = workshop_.engine.get();
  // Only decoding its packets tells what QPs libavcodec chose.
  if (!engine.gpu)
    settings.reconstruction |= workshop_.options.feeds_a_report || !job_.outputs.report.empty();
  encoder_ = engine.open(reader_.format(), settings);
}

/// The encoder goes first, or it would take the reader's end for the video's.
void Transcode::cancel() {
  if (!encoder_) throw UsageError("cancel() needs an open_encoder() before it");
  encoder_->cancel();
  reader_.stop();
}

/// Decoding, copying into the ring and writing each have a thread, so that the slowest alone sets the pace.
Figures Transcode::run(const Observer& observer,
                       const std::function<void(const std::exception&)>& on_failure) {
  if (std::exchange(has_run_, true)) throw UsageError("run() was called twice");
  open_encoder();
  Figures figures{
      .encoder = encoder_->name(), .device = encoder_->device(), .circumstances = circumstances()};
  const TimeMeter meter;
  report_.begin(figures);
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
      cancel();
    }
  };
  outputs_.begin(reader_);
  std::thread feeder([&] { guarded([&] { figures.frames_in = feed(); }); });
  guarded([&] { drain(observer, figures); });
  feeder.join();
  if (error) std::rethrow_exception(error);
  if (figures.totals.frames > 0) publish(figures, meter);  // An empty stream does not play.
  return figures;
}

void Transcode::publish(Figures& figures, const TimeMeter& meter) {
  figures.decode_errors = reader_.decode_errors();
  figures.nvdec_frames = std::min(reader_.nvdec_frames(), figures.frames_in);
  figures.file_bytes = outputs_.close_video();
  const std::string input = input_name(job_.input);
  if (workshop_.options.reading.strict && !reader_.is_intact())
    throw Error(input + " is damaged or incomplete");
  const bool is_whole = !reader_.was_stopped();
  figures.is_complete = is_whole && reader_.is_intact() && outputs_.has_every_video();
  figures.take_time(meter);
  seconds_ = seconds_since(start_);
  outputs_.publish(with_bottleneck(figures.summary(seconds_), figures, seconds_), is_whole);
  if (figures.decode_errors > 0)
    log_warning("decode errors in " + input + ": " + std::to_string(figures.decode_errors));
  report_.publish(figures, seconds_);  // Last, so that its failure costs no video.
  outputs_.throw_if_failed();
}

Circumstances Transcode::circumstances() const {
  using Source = Circumstances::Source;
  const Reader::Nature input = reader_.nature();
  return {.source = !input.is_stored ? Source::pipe
                    : input.is_raw   ? Source::raw_file
                                     : Source::coded_file,
          .preset = workshop_.options.settings.preset,
          .nvdec_could_decode = input.suits_nvdec && workshop_.options.decoding != Decoding::nvdec &&
                                !workshop_.options.reading.strict,
          .is_batch = workshop_.peers > 1,
          .writes_recon = !job_.outputs.recon.empty()};
}

std::int64_t Transcode::feed() {
  std::int64_t frames = 0;
  const auto length = outputs_.segment_length();
  for (std::int64_t segment = 0; const auto pts = reader_.next(); ++frames) {
    const bool cuts =
        length && std::exchange(segment, segment_of(*pts, *length)) != segment_of(*pts, *length);
    encoder_->submit(reader_.frame(), {.idr = cuts});
  }
  encoder_->finish();
  return frames;
}

void Transcode::drain(const Observer& observer, Figures& figures) {
  while (const auto packet = encoder_->receive()) {
    const TraceScope scope("writer", "write");
    outputs_.write(job_.number, *packet);
    report_.add(*packet);
    figures.totals.add(*packet);
    const double end = static_cast<double>(packet->pts + packet->duration) / kPtsPerSecond;
    figures.video_seconds = std::max(figures.video_seconds, end);
    if (observer) observer(*packet, figures);
  }
}

}  // namespace vpipe::io
