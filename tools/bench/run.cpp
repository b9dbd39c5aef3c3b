#include "tools/bench/run.hpp"

#include <algorithm>
#include <chrono>
#include <latch>
#include <set>
#include <thread>

#include "tools/bench/measurements.hpp"
#include "tools/bench/through_nvenc.hpp"
#include "tools/common/console.hpp"
#include "tools/common/flag_names.hpp"
#include "vpipe/io/station.hpp"

namespace vpipe::tools {
namespace {

struct Stream {
  CudaStream cuda_stream;  ///< Null unless frames come from the device.
  std::optional<int> gpu;
  Encoder encoder;
  io::OutputFile* output;
  // A paced run uses these two, because cameras do not all have their key frames or scene cuts in the same
  // frame.
  std::optional<std::int64_t> early_key_frame;
  std::int64_t first_picture;
};

void feed(Stream& stream, const Clip& clip, std::int64_t frames) {
  for (std::int64_t index = 0; index < frames; ++index)
    stream.encoder.submit(clip.frame(index, stream.cuda_stream.get(), stream.gpu));
  stream.encoder.finish();
}

class Run {
 public:
  Run(const BenchOptions& options, const Clip& clip, const io::RunStats& planned, ReportFiles& reports)
      : clip_(clip),
        frames_(options.frames.value_or(clip.size())),
        pace_(options.pace),
        staggers_(options.stagger),
        reports_(reports),
        measurements_(frames_ * options.streams, planned) {}

  /// Each stream has a thread that feeds it and one that drains it, as it would in an application.
  std::vector<io::JsonMember> measure(std::vector<Stream>& streams) {
    std::vector<std::thread> threads;
    or_exit([&] {
      for (Stream& stream : streams) {
        const double phase =
            staggers_ ? static_cast<double>(&stream - streams.data()) / std::ssize(streams) : 0;
        threads.emplace_back([&, phase] {
          started_.wait();
          or_exit([&] { pace_ ? feed_live(stream, phase) : feed(stream, clip_, frames_); });
        });
        threads.emplace_back(
            [&] { or_exit([&] { drain(stream, static_cast<int>(&stream - streams.data())); }); });
      }
    });
    measurements_.start();
    started_.count_down();
    for (std::thread& thread : threads) thread.join();
    return measurements_.results();
  }

  [[nodiscard]] const Measurements& measurements() const { return measurements_; }

 private:
  /// `phase` is the share of a frame's time by which this stream runs behind the first.
  void feed_live(Stream& stream, double phase) {
    for (std::int64_t index = 0; index < frames_; ++index) {
      const auto due = measurements_.moment((static_cast<double>(index) + phase) / *pace_);
      std::this_thread::sleep_until(due);
      Frame frame = clip_.frame(stream.first_picture + index, stream.cuda_stream.get(), stream.gpu);
      frame.pts = index;
      frame.capture_us = due.time_since_epoch() / std::chrono::microseconds(1);
      stream.encoder.submit(frame, {.idr = index == stream.early_key_frame});
      if (Stopwatch::Clock::now() - due > std::chrono::duration<double>(1 / *pace_))
        measurements_.count_late_frame();
    }
    stream.encoder.finish();
  }

  void drain(Stream& stream, int number) {
    while (const auto packet = stream.encoder.receive()) {
      measurements_.add(*packet);
      reports_.add(number, *packet);
      if (stream.output != nullptr) stream.output->write(packet->data);
    }
  }

  const Clip& clip_;
  std::int64_t frames_;
  std::optional<double> pace_;
  bool staggers_;
  ReportFiles& reports_;
  Measurements measurements_;
  std::latch started_{1};
};

io::RunStats planned_stats(const BenchOptions& options, const std::vector<Stream>& streams,
                           const Clip& clip) {
  const Rational rate = clip.format().frame_rate;
  const auto frames = static_cast<double>(options.frames.value_or(clip.size()) * options.streams);
  io::RunStats stats{.video_seconds = frames * rate.den / rate.num,
                     .encoder = streams.front().encoder.name(),
                     .config = {.source = io::RunConfig::Source::memory,
                                .preset = options.settings.preset,
                                .is_paced = options.pace.has_value(),
                                .reword_advice = with_flags}};
  for (const Stream& stream : streams) stats.add_device(stream.encoder.device());
  return stats;
}

Settings timed_settings(const BenchOptions& options, const Engine& engine) {
  Settings settings = options.settings;
  settings.statistics |= !options.stats.empty() || (engine.gpu && !options.report.empty());
  if (options.pace && settings.low_latency && !settings.frames_held) settings.frames_held = kLiveFramesHeld;
  return settings;
}

Stream open_stream(const BenchOptions& options, const Engine& engine, const Clip& clip,
                   const Settings& settings, int number, io::OutputFile* output) {
  // Streams are alike, so the least loaded GPU is the next in turn. A lone stream shares its GOPs among all
  // GPUs.
  const bool spreads = options.streams > 1 && !engine.gpus.empty();
  const Engine own = spreads ? engine.on(engine.gpus[number % engine.gpus.size()]) : engine;
  return {options.from_device ? cuda_stream(own.gpu.value()) : CudaStream(nullptr, nullptr),
          own.gpu,
          own.open(clip.format(), settings),
          output,
          io::early_key_frame(number, settings),
          number * clip.size() / options.streams};
}

/// Memory that streams share counts for the one that first needed it.
std::int64_t mean_device_memory(const std::vector<Stream>& streams) {
  std::size_t bytes = 0;
  for (const Stream& stream : streams) bytes += stream.encoder.device_memory();
  return static_cast<std::int64_t>(bytes / streams.size());
}

std::int64_t bytes_in_use(const Engine& engine) {
  std::set gpus(engine.gpus.begin(), engine.gpus.end());
  if (engine.gpu) gpus.insert(*engine.gpu);
  std::int64_t bytes = 0;
  for (const int gpu : gpus) bytes += used_device_bytes(gpu);
  return bytes;
}

std::vector<io::JsonMember> timed_run(const BenchOptions& options, const Engine& engine, const Clip& clip,
                                      io::OutputFile* output, ReportFiles& reports) {
  const Settings settings = timed_settings(options, engine);
  const std::int64_t bytes_before = bytes_in_use(engine);
  std::vector<Stream> streams;
  streams.reserve(options.streams);
  for (int i = 0; i < options.streams; ++i)
    streams.push_back(open_stream(options, engine, clip, settings, i, i == 0 ? output : nullptr));
  const io::RunStats planned = planned_stats(options, streams, clip);
  reports.begin(planned, clip.format().frame_rate);
  Run run(options, clip, planned, reports);
  auto results = run.measure(streams);
  results.push_back({"streams", std::int64_t{options.streams}});
  results.push_back({"device_bytes_per_stream", mean_device_memory(streams)});
  results.push_back({"device_bytes", bytes_in_use(engine) - bytes_before});
  results.push_back({"encoder", planned.encoder});
  results.push_back({"device", planned.device});
  const Measurements& measured = run.measurements();
  reports.publish(measured.stats(), measured.seconds());
  return io::with_bottleneck(results, measured.stats(), measured.seconds());
}

/// Encodes the first stream again and measures its PSNR. Measuring changes none of its bytes.
std::optional<double> psnr_of_repeat(const BenchOptions& options, const Engine& engine, const Clip& clip,
                                     Settings settings) {
  settings.statistics = true;
  Stream stream = open_stream(options, engine, clip, settings, 0, nullptr);
  const std::jthread feeder(
      [&] { or_exit([&] { feed(stream, clip, options.frames.value_or(clip.size())); }); });
  io::Mean psnr;
  or_exit([&] {
    while (const auto packet = stream.encoder.receive()) psnr.add(packet->stats.psnr_y);
  });
  return psnr.value();
}

}  // namespace

std::vector<io::JsonMember> run_benchmark(const BenchOptions& options, const Engine& engine, const Clip& clip,
                                          io::OutputFile* output, ReportFiles& reports) {
  auto [results, settings] =
      options.through_nvenc ? run_through_nvenc(options, engine.gpu.value(), clip, output)
                            : Measured{timed_run(options, engine, clip, output, reports), options.settings};
  auto& psnr =
      std::get<std::optional<double>>(std::ranges::find(results, "psnr_y", &io::JsonMember::name)->value);
  if (!psnr && engine.gpu && options.repeats_for_psnr) psnr = psnr_of_repeat(options, engine, clip, settings);
  return results;
}

}  // namespace vpipe::tools
