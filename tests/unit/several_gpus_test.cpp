// One stream on GPUs that differ, which only the emulator always has.

#include <cuda_runtime_api.h>

#include "gpu/platform/emulator/emulator.hpp"
#include "gpu/runtime/owners.hpp"
#include "src/api/open_session.hpp"
#include "src/pipeline/collector.hpp"
#include "tests/support/gop_parallel.hpp"
#include "tests/support/warnings.hpp"

namespace vpipe::test {
namespace {

/// The emulator's options while it lives.
struct Machine {
  explicit Machine(const emulator::Options& options) { emulator::set_options(options); }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() { emulator::set_options(before); }

  emulator::Options before = emulator::options();
};

Settings on_gpus(std::vector<int> gpus) {
  return {.preset = Preset::fast, .gop = 16, .reconstruction = true, .gpus = std::move(gpus)};
}

/// A caller's stream and memory on one GPU.
struct Producer {
  Producer(int gpu, std::size_t bytes) {
    const gpu::DeviceScope scope(gpu);
    stream = gpu::make_stream();
    REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer() {
    stream.reset();
    cudaFree(memory);
  }

  gpu::CudaStream stream;
  void* memory = nullptr;
};

TEST_CASE("runs go to the GPUs in turn") {
  const Machine machine({.gpus = 3});
  const Video video = make_video(Content::drift, 32, 16, 100, 1);
  const Settings settings = on_gpus({2, 0, 1});
  Encoder encoder(video.format, settings);
  CHECK(encoder.device() == "cuda:0,cuda:1,cuda:2");
  CHECK(encoder.device_memory() > 3 * Encoder(video.format, on_gpus({})).device_memory());
  const Encoded encoded = run_directed(encoder, video, [](std::size_t) { return Directions{}; });
  require_same_packets(encoded, encode(video, on_gpus({1})), 32);
  for (const Packet& packet : encoded.packets)
    REQUIRE(packet.gpu == settings.gpus[packet.stats.frame / 32 % 3]);
}

TEST_CASE("a shard goes on coding, past all that its rings hold, while its packets wait for their turn") {
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  const Settings settings{.preset = Preset::fast, .qp = 30, .bframes = 0};
  const auto stream = open_gpu_stream(video.format, settings);
  Collector collector(
      *stream, video.format, [] {}, [](const std::exception_ptr& /*error*/) {});
  const int frames = 2 * Rings(Geometry(16, 16), CodingTools(settings)).frames;
  for (int i = 0; i < frames; ++i) {
    REQUIRE(stream->wait_for_room(deadline_after(std::chrono::minutes(1))));
    stream->push({video.picture(0), i}, {}, {});
  }
  stream->finish();
  for (int i = 0; i < frames; ++i) REQUIRE(collector.salvage().value().packet.pts == i);
  CHECK_FALSE(collector.salvage());
}

TEST_CASE("frames on one GPU reach the others, in the order of the caller's stream") {
  const Machine machine({.gpus = 3});
  const auto samples = GENERATE(SampleType::integer, SampleType::float32);
  const bool converts = samples != SampleType::integer || GENERATE(false, true);
  const Video video = make_video(Content::drift, 16, 16, 40, 2);
  std::vector<std::vector<float>> floats;
  for (const Bytes& frame : video.frames) floats.emplace_back(frame.begin(), frame.end());
  const std::ptrdiff_t step = samples == SampleType::integer ? 1 : sizeof(float);
  const auto source = [&](std::size_t i) {
    return step == 1 ? video.frames[i].data() : reinterpret_cast<const std::uint8_t*>(floats[i].data());
  };
  const auto frame_at = [&](const std::uint8_t* data) {
    Frame frame{
        .planes = {{{data, 16 * step}, {data + 256 * step, 8 * step}, {data + 320 * step, 8 * step}}}};
    if (converts) frame.format = FrameFormat{PixelFormat::grey, 16, 16, true, {}, samples, {0, 150}};
    return frame;
  };
  const Warnings quiet;
  Encoder from_host(video.format, on_gpus({0, 1}));
  const Encoded expected = run(from_host, video, [&](std::size_t i) { return frame_at(source(i)); });

  // One buffer, which each frame overwrites.
  const Producer producer(GENERATE(0, 2), 384 * step);
  Encoder encoder(video.format, on_gpus({0, 1}));
  const Encoded encoded = run(encoder, video, [&](std::size_t i) {
    cudaMemcpyAsync(producer.memory, source(i), 384 * step, cudaMemcpyDefault, producer.stream.get());
    Frame frame = frame_at(static_cast<std::uint8_t*>(producer.memory));
    frame.memory = Memory::device;
    frame.cuda_stream = producer.stream.get();
    return frame;
  });
  require_same_packets(encoded, expected, 32);
  CHECK(encoded.packets.back().stats.clipped == expected.packets.back().stats.clipped);
}

TEST_CASE("several GPUs refuse a default stream and a QP map on the device") {
  const Machine machine({.gpus = 2});
  const Producer producer(0, 384);
  const auto* data = static_cast<std::uint8_t*>(producer.memory);
  Frame frame{.planes = {{{data, 16}, {data + 256, 8}, {data + 320, 8}}}, .memory = Memory::device};
  Encoder encoder({16, 16}, on_gpus({0, 1}));
  CHECK(thrown<UsageError>([&] { encoder.submit(frame); }).ends_with("the GPU where it lies"));
  frame.cuda_stream = producer.stream.get();
  const Directions map{.qp_offsets = {static_cast<float*>(producer.memory), 1}, .qp_memory = Memory::device};
  CHECK(thrown<UsageError>([&] { encoder.submit(frame, map); }).ends_with("must be in host memory"));
  encoder.finish();
  CHECK_FALSE(encoder.receive());
}

TEST_CASE("a GPU that fails fails the GOP-parallel stream, after the packets that came before its chunk") {
  const Video video = make_video(Content::drift, 16, 16, 32, 1);
  const Machine machine({.gpus = 41});
  Encoder encoder(video.format, on_gpus({0, 40}));  // A GPU that failed stays so.
  for (std::size_t i = 0; i < 32; ++i) encoder.submit({video.picture(i)});
  for (int i = 0; i < 32; ++i) REQUIRE(encoder.receive());
  {
    const Machine failing({.gpus = 41, .fault = emulator::Fault::failed_launch, .launches_before_fault = 0});
    encoder.submit({video.picture(0)});
    CHECK(thrown([&] { return encoder.receive(); }).find("launch failure") != std::string::npos);
    CHECK(thrown([&] { encoder.submit({video.picture(0)}); }).find("launch failure") != std::string::npos);
  }
  CHECK(encode(video, {}).packets.size() == 32);
}

TEST_CASE("a GPU that is small, or nearly full, holds less of a chunk, and gives the same bytes") {
  // In smaller pictures, the chunk would be too small a part of the memory.
  const Video video = make_video(Content::drift, 128, 128, 4, 1);
  const Machine machine({.gpus = 6});
  Settings settings = on_gpus({4, 5});
  settings.gop = 1'000'000;
  const std::size_t roomy = Encoder(video.format, settings).device_memory() / 2;
  const Bytes expected = encode(video, settings).stream;
  const bool is_full = GENERATE(false, true);
  const Producer neighbour(5, is_full ? 4 * roomy : 1);
  release_idle_memory();
  const gpu::DeviceScope scope(5);
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);

  Warnings warnings;
  const Machine small({.gpus = 6, .memory_bytes = total - free + roomy - 1});
  CHECK((encode(video, settings).stream == expected));
  CHECK(warnings.count("not for a chunk of 600") == 1);
  CHECK(warnings.count("memory for 0 frames") == (is_full ? 1 : 0));
}

}  // namespace
}  // namespace vpipe::test
