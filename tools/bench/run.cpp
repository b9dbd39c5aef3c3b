#include "run.hpp"

#include <chrono>
#include <latch>
#include <thread>

#include "common/console.hpp"
#include "measurements.hpp"
#include "vpipe/io/station.hpp"

namespace vpipe::tools {
namespace {

struct Lane {
  CudaStream cuda_stream;  ///< Null unless frames come from the device.
  Encoder encoder;
  io::OutputFile* output;
  // When paced. Cameras do not all have their key frames, or their scene cuts, in the same frame.
  std::optional<std::int64_t> early_key_frame;
  std::int64_t first_picture;
};

class Run {
 public:
  Run(const BenchOptions& options, const Clip& clip)
      : clip_(clip),
        frames_(options.frames.value_or(clip.size())),
        pace_(options.pace),
        staggers_(options.stagger),
        measurements_(frames_ * options.streams) {}

  /// Each lane has a thread that feeds it and one that drains it, as it would in an application.
  std::vector<io::JsonMember> measure(std::vector<Lane>& lanes) {
    std::vector<std::thread> threads;
    or_exit([&] {
      for (Lane& lane : lanes) {
        const double phase = staggers_ ? static_cast<double>(&lane - lanes.data()) / std::ssize(lanes) : 0;
        threads.emplace_back([&, phase] { or_exit([&] { pace_ ? feed_live(lane, phase) : feed(lane); }); });
        threads.emplace_back([&] { or_exit([&] { drain(lane); }); });
      }
    });
    measurements_.start();
    started_.count_down();
    for (std::thread& thread : threads) thread.join();
    return measurements_.results();
  }

 private:
  void feed(Lane& lane) {
    started_.wait();
    for (std::int64_t index = 0; index < frames_; ++index)
      lane.encoder.submit(clip_.frame(index, lane.cuda_stream.get()));
    lane.encoder.finish();
  }

  /// `phase` is the share of a frame's time by which it runs behind the first lane.
  void feed_live(Lane& lane, double phase) {
    started_.wait();
    for (std::int64_t index = 0; index < frames_; ++index) {
      const auto due = measurements_.moment((static_cast<double>(index) + phase) / *pace_);
      std::this_thread::sleep_until(due);
      Frame frame = clip_.frame(lane.first_picture + index, lane.cuda_stream.get());
      frame.pts = index;
      frame.capture_us = due.time_since_epoch() / std::chrono::microseconds(1);
      lane.encoder.submit(frame, {.idr = index == lane.early_key_frame});
      if (Stopwatch::Clock::now() - due > std::chrono::duration<double>(1 / *pace_))
        measurements_.count_late_frame();
    }
    lane.encoder.finish();
  }

  void drain(Lane& lane) {
    while (const auto packet = lane.encoder.receive()) {
      measurements_.add(*packet);
      if (lane.output != nullptr) lane.output->write(packet->data);
    }
  }

  const Clip& clip_;
  std::int64_t frames_;
  std::optional<double> pace_;
  bool staggers_;
  Measurements measurements_;
  std::latch started_{1};
};

}  // namespace

std::vector<io::JsonMember> run_benchmark(const BenchOptions& options, const Engine& engine, const Clip& clip,
                                          io::OutputFile* output) {
  std::vector<Lane> lanes;
  lanes.reserve(options.streams);
  Settings settings = options.settings;
  if (options.pace && settings.low_latency && !settings.frames_held) settings.frames_held = kLiveFramesHeld;
  for (int i = 0; i < options.streams; ++i) {
    lanes.push_back({options.from_device ? cuda_stream(engine.gpu.value()) : CudaStream(nullptr, nullptr),
                     engine.open(clip.format(), settings), i == 0 ? output : nullptr,
                     io::early_key_frame(i, settings), i * clip.size() / options.streams});
  }
  auto results = Run(options, clip).measure(lanes);
  results.push_back({"streams", std::int64_t{options.streams}});
  results.push_back(
      {"device_bytes_per_stream", static_cast<std::int64_t>(lanes.front().encoder.device_memory())});
  results.push_back({"encoder", lanes.front().encoder.name()});
  results.push_back({"device", lanes.front().encoder.device()});
  return results;
}

}  // namespace vpipe::tools
