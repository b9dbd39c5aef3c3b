#include "run.hpp"

#include <chrono>
#include <latch>
#include <thread>

#include "common/console.hpp"
#include "measurements.hpp"

namespace vpipe::tools {
namespace {

struct Lane {
  CudaStream cuda_stream;  ///< Null unless frames come from the device.
  Encoder encoder;
  io::OutputFile* output;
};

class Run {
 public:
  Run(const BenchOptions& options, const Clip& clip)
      : clip_(clip),
        frames_(options.frames.value_or(clip.size())),
        pace_(options.pace),
        measurements_(frames_ * options.streams) {}

  /// Each lane has a thread that feeds it and one that drains it, as it would in an application.
  std::vector<io::JsonMember> measure(std::vector<Lane>& lanes) {
    std::vector<std::thread> threads;
    or_exit([&] {
      for (Lane& lane : lanes) {
        threads.emplace_back([&] { or_exit([&] { feed(lane); }); });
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
    for (std::int64_t index = 0; index < frames_; ++index) {
      if (pace_) sleep_until(static_cast<double>(index) / *pace_);
      lane.encoder.submit(clip_.frame(index, lane.cuda_stream.get()));
    }
    lane.encoder.finish();
  }

  void drain(Lane& lane) {
    while (const auto packet = lane.encoder.receive()) {
      measurements_.add(*packet);
      if (lane.output != nullptr) lane.output->write(packet->data);
    }
  }

  void sleep_until(double seconds) const {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds - measurements_.seconds()));
  }

  const Clip& clip_;
  std::int64_t frames_;
  std::optional<double> pace_;
  Measurements measurements_;
  std::latch started_{1};
};

}  // namespace

std::vector<io::JsonMember> run_benchmark(const BenchOptions& options, const Engine& engine, const Clip& clip,
                                          io::OutputFile* output) {
  std::vector<Lane> lanes;
  lanes.reserve(options.streams);
  for (int i = 0; i < options.streams; ++i) {
    lanes.push_back({options.from_device ? cuda_stream(engine.gpu.value()) : CudaStream(nullptr, nullptr),
                     engine.open(clip.format(), options.settings), i == 0 ? output : nullptr});
  }
  auto results = Run(options, clip).measure(lanes);
  results.push_back({"streams", std::int64_t{options.streams}});
  results.push_back({"encoder", lanes.front().encoder.name()});
  results.push_back({"device", lanes.front().encoder.device()});
  return results;
}

}  // namespace vpipe::tools
