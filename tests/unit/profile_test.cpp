// Idle time and its causes, the clock that puts it on the host, and the trace's queue.

#include <future>
#include <thread>
#include "gpu/platform/simt.cuh"

#include "gpu/platform/emulator/emulator.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "src/profile/device_clock.hpp"
#include "src/profile/idle.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::profile_test {
namespace {

using Nanoseconds = std::chrono::nanoseconds;
using Pause = std::chrono::milliseconds;

Clock::time_point at(std::int64_t ns) {
  return Clock::time_point(Nanoseconds(ns));
}

TEST_CASE("each moment of a gap goes to the first thing that was still awaited") {
  const int seed = GENERATE(range(0, 200));
  CAPTURE(seed);
  test::Random random(seed);
  const auto moment = [&] { return at(random.between(0, 40)); };
  const Waits waits{moment(), moment(), moment(), moment()};
  const auto begin = moment();
  const auto end = std::max(begin, moment());
  const IdleCause rest = seed % 2 == 0 ? IdleCause::upload : IdleCause::dependency;
  std::vector<IdleStretch> stretches;
  charge_gap(begin, end, waits, rest, stretches);

  auto now = begin;
  for (const IdleStretch& stretch : stretches) {
    REQUIRE((stretch.begin == now && stretch.end > now));
    for (; now < stretch.end; now += Nanoseconds(1)) {
      const IdleCause expected = now < waits.output       ? IdleCause::output
                                 : now < waits.input      ? IdleCause::input
                                 : now < waits.upload     ? IdleCause::upload
                                 : now < waits.submission ? IdleCause::submission
                                                          : rest;
      REQUIRE(stretch.cause == expected);
    }
  }
  CHECK(now == end);
}

TEST_CASE("a meter counts each moment once, from a device's first work after its start") {
  const int seed = GENERATE(range(0, 30));
  CAPTURE(seed);
  test::Random random(seed);
  auto now = Clock::now() - std::chrono::hours(1);
  const TimeMeter meter;
  std::vector<IdleStretch> idle{{now, Clock::now(), IdleCause::input}};  // Since an earlier run.
  TimeUse expected;
  for (int interval = 0; interval < 10; ++interval) {
    const auto begin = now;
    if (!idle.empty()) now = idle.back().end;
    for (int gaps = random.between(0, 5); gaps >= 0; --gaps) {
      const Nanoseconds busy(random.between(1, 1000));
      const Nanoseconds gap(gaps > 0 ? random.between(1, 1000) : 0);
      const int cause = random.between(0, 4);
      if (gaps > 0) idle.push_back({now + busy, now + busy + gap, static_cast<IdleCause>(cause)});
      now += busy + gap;
      expected.busy_ns += busy.count();
      expected.idle_ns[cause] += gap.count();
    }
    account("a device", begin, now, std::exchange(idle, {}));
  }
  const TimeUse use = meter.read().at(0);
  CHECK(use.busy_ns == expected.busy_ns);
  CHECK(use.idle_ns == expected.idle_ns);
}

TEST_CASE("a GPU's clock is followed as it drifts and when it is set") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  test::Random random(seed);
  const int drift_per_ms = random.between(-50, 50);
  std::int64_t ahead = 1'700'000'000'000'000'000;
  DeviceClock clock;
  for (std::int64_t ms = 0; ms < 3000; ++ms) {
    ahead += ms == 1500 ? (seed % 2 == 0 ? 1 : -1) * 1'000'000'000 : drift_per_ms;
    const std::int64_t end = ms * 1'000'000 + 500'000;
    const int seen_after = ms % 20 == 19 ? 2000 : random.between(2000, 200'000);
    clock.observe(at(end - 400'000), end - 390'000 + ahead, end + ahead, at(end + seen_after));
    const std::int64_t error = Nanoseconds(clock.to_host(end + ahead) - at(end)).count();
    if (error < 0 || error > (ms % 1500 < 20 ? seen_after : 5000)) FAIL(error << " ns at " << ms << " ms");
  }
}

/// An encoder of tiny frames, which holds two.
struct Rig {
  explicit Rig(bool on_gpu = true, int gpu = 0)
      : settings(settings_for(gpu)),
        encoder(on_gpu ? Encoder(video.format, settings)
                       : Encoder(video.format, settings, test::echo_codec(video.format))) {}

  static Settings settings_for(int gpu) {
    Settings chosen{.preset = Preset::fast, .low_latency = true};
    chosen.frames_held = 2;
    chosen.gpu = gpu;
    return chosen;
  }

  void submit() { encoder.submit({video.picture(0), frames++}); }
  void receive() { REQUIRE(encoder.receive()); }

  void pass_one() {
    submit();
    receive();
    std::ignore = encoder.try_receive();  // Releases it.
  }

  void submit_from_device(cudaStream_t stream) {
    std::uint8_t* samples = on_device.get();
    encoder.submit({{{{samples, 16}, {samples, 8}, {samples, 8}}}, frames++, Memory::device, stream});
  }

  test::Video video = test::make_video(test::Content::patchwork, 16, 16, 1, 1);
  gpu::Pools pools;
  gpu::Buffer<std::uint8_t> on_device = pools.device.take<std::uint8_t>(256);
  Settings settings;
  Encoder encoder;
  std::int64_t frames = 0;
};

void block(cudaStream_t stream, Pause pause) {
  emulator::launch([pause] { std::this_thread::sleep_for(Nanoseconds(pause) / 32); }, 1, 1, 32, stream);
}

/// Whether `cause` gets most of the first device's idle time. On a crowded machine, that takes a longer
/// pause.
bool provokes(IdleCause cause, const std::function<void(Pause)>& run) {
  for (Pause pause{40}; pause < std::chrono::seconds(5); pause *= 3) {
    const TimeMeter meter;
    run(pause);
    const TimeUse use = meter.read().at(0);
    const std::int64_t charged = use.idle_ns[static_cast<int>(cause)];
    if (charged > 0.7 * std::max(use.elapsed_ns() - use.busy_ns, Nanoseconds(pause).count())) return true;
  }
  return false;
}

TEST_CASE("a slow feeder is charged to the input") {
  const bool on_gpu = GENERATE(true, false);
  CHECK(provokes(IdleCause::input, [&](Pause pause) {
    Rig rig(on_gpu);
    rig.pass_one();
    std::this_thread::sleep_for(pause);
    rig.pass_one();
  }));
}

TEST_CASE("a slow drainer is charged to the output") {
  const bool on_gpu = GENERATE(true, false);
  CHECK(provokes(IdleCause::output, [&](Pause pause) {
    Rig rig(on_gpu);
    rig.encoder.set_callback([&](const Packet& packet) {
      if (packet.stats.frame == 0) std::this_thread::sleep_for(pause);
    });
    for (int i = 0; i < 4; ++i) rig.submit();
    rig.encoder.finish();
    rig.encoder.wait();
  }));
}

TEST_CASE("a slow drainer that holds up mini-GOPs of B pictures is charged to the output") {
  const auto video = test::make_video(test::Content::patchwork, 16, 16, 52, 1);
  CHECK(provokes(IdleCause::output, [&](Pause pause) {
    Encoder encoder(video.format, {});
    for (int i = 0; i < 52; ++i) REQUIRE(encoder.try_submit({video.picture(i), i}));
    encoder.finish();
    std::this_thread::sleep_for(20 * pause);
    while (encoder.receive()) {
    }
  }));
}

TEST_CASE("a frame that is slow to arrive is charged to the upload") {
  CHECK(provokes(IdleCause::upload, [](Pause pause) {
    const gpu::CudaStream stream = gpu::make_stream();
    Rig rig;
    rig.pass_one();
    block(stream.get(), pause);
    rig.submit_from_device(stream.get());
    rig.receive();
  }));
}

TEST_CASE("a control thread that is held up is charged to the submission") {
  const emulator::Options before = emulator::options();
  emulator::set_options({.gpus = 2});
  CHECK(provokes(IdleCause::submission, [](Pause pause) {
    Rig rig;
    Rig hog(true, 1);
    std::promise<void> held;
    hog.encoder.add_stage({"hog", [&](const StageBatch& /*batch*/) {
                             held.set_value();
                             std::this_thread::sleep_for(pause);
                           }});
    rig.pass_one();
    hog.submit();
    held.get_future().wait();
    rig.pass_one();
    hog.receive();
  }));
  emulator::set_options(before);
}

TEST_CASE("kernels that are launched and must wait are charged to their dependency") {
  CHECK(provokes(IdleCause::dependency, [](Pause pause) {
    const gpu::CudaStream own = gpu::make_stream();
    Rig rig;
    cudaStream_t analysis = nullptr;
    rig.encoder.add_stage(
        {"spy", [&](const StageBatch& batch) { analysis = static_cast<cudaStream_t>(batch.cuda_stream); }});
    rig.pass_one();
    block(analysis, pause);
    rig.submit_from_device(own.get());
    rig.receive();
  }));
}

TEST_CASE("a meter agrees with the packets' utilization") {
  const auto video = test::make_video(test::Content::patchwork, 32, 32, 20, 1);
  const TimeMeter meter;
  const auto packets = test::encode(video, {}).packets;
  const GpuClocks begin = packets.front().stats.gpu_interval.value().begin;
  const GpuClocks end = packets.back().stats.gpu_interval.value().end;
  const TimeUse use = meter.read().at(0);
  CHECK(use.device == "cuda:0");
  // The first interval reaches back to the end of an earlier run's last kernel.
  CHECK(use.busy_ns <= end.busy_ns - begin.busy_ns);
  CHECK(use.busy_ns >= end.busy_ns - packets.front().stats.gpu_interval->end.busy_ns);
  CHECK(use.elapsed_ns() <= end.elapsed_ns - begin.elapsed_ns);
}

TEST_CASE("a trace whose writer stalls says how many events it left out") {
  constexpr std::int64_t kEvents = 150'000;
  std::promise<void> stalled;
  std::promise<void> freed;
  std::string text;
  Trace trace([&](std::string_view piece) {
    if (text.empty()) {
      stalled.set_value();
      freed.get_future().wait();
    }
    text += piece;
  });
  CHECK(test::thrown<UsageError>([] { return Trace([](std::string_view) {}); }) != "none");
  stalled.get_future().wait();
  for (int i = 0; i < kEvents; ++i) const TraceScope scope("a \"thread\"", "work");
  freed.set_value();
  const std::int64_t lost = trace.close();
  CHECK(lost > 0);
  CHECK(std::ranges::count(text, 'X') + lost == kEvents);
  CHECK(text.ends_with("\"events_left_out\":" + std::to_string(lost) + "}}\n"));
  CHECK(text.find(R"("a \"thread\"")") != std::string::npos);
  CHECK(!trace.has_frames());
}

TEST_CASE("a trace that cannot be written fails no encoder, and another may follow") {
  for (int i = 0; i < 2; ++i) {
    Trace trace([](std::string_view) { throw Error("the disk is full"); });
    Rig().pass_one();
    CHECK(test::thrown([&] { return trace.close(); }) == "the disk is full");
  }
}

}  // namespace
}  // namespace vpipe::profile_test
