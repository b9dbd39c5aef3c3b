// What only the emulator can arrange: other thread orders, several GPUs, and faults.

#include "gpu/platform/emulator/emulator.hpp"

#include <future>
#include <set>
#include "gpu/platform/simt.cuh"

#include "gpu/runtime/architectures.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "vpipe/device_stream.hpp"

namespace vpipe::test {
namespace {

using emulator::Fault;

class ScopedOptions {
 public:
  explicit ScopedOptions(const emulator::Options& options) { emulator::set_options(options); }
  ScopedOptions(const ScopedOptions&) = delete;
  ScopedOptions& operator=(const ScopedOptions&) = delete;
  ~ScopedOptions() { emulator::set_options(before_); }

 private:
  emulator::Options before_ = emulator::options();
};

std::string failure(const Video& video, const Settings& settings) {
  return thrown([&] { encode(video, settings); });
}

void racy_kernel(int* winner) {
  *winner = simt::thread();
}

TEST_CASE("the seed changes the order of threads, so that a race shows") {
  std::set<int> winners;
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    const ScopedOptions options({.seed = seed});
    int winner = -1;
    REQUIRE(simt::launch<racy_kernel>(1, 1, 128, nullptr, &winner) == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
    winners.insert(winner);
  }
  CHECK(winners.size() > 4);
}

TEST_CASE("the bytes depend on neither the order of threads, nor the GPU, nor what its memory held") {
  const int content = GENERATE(range(0, kContents));
  const Video video = make_video(static_cast<Content>(content), 130, 114, 3, content);
  const Bytes expected = encode(video, {.qp = 8 * content}).stream;
  for (const int seed : {1, 2}) {
    const ScopedOptions options({.seed = static_cast<std::uint32_t>(seed), .gpus = 3});
    CHECK((encode(video, {.qp = 8 * content, .gpu = seed}).stream == expected));
  }
}

TEST_CASE("the probe tells the reasons apart") {
  const auto [fault, status] =
      GENERATE(table<Fault, GpuStatus>({{Fault::none, GpuStatus::usable},
                                        {Fault::no_device, GpuStatus::no_device},
                                        {Fault::old_driver, GpuStatus::old_driver},
                                        {Fault::unsupported_gpu, GpuStatus::unsupported_gpu},
                                        {Fault::no_memory_pools, GpuStatus::unsupported_gpu},
                                        {Fault::no_code, GpuStatus::unsupported_gpu}}));
  const ScopedOptions options({.fault = fault});
  CHECK(probe_gpu().status == status);
}

TEST_CASE("a build has code for the GPUs that CUDA's rules of compatibility say") {
  using enum gpu::KernelCode;
  constexpr const char* kUsual = "75-real,80-real,90,100-real,120-real";
  for (const int capability : {75, 80, 86, 89, 90, 100, 103, 120})
    CHECK(gpu::code_for(kUsual, capability, false) == machine_code);
  CHECK(gpu::code_for(kUsual, 110, true) == ptx);
  CHECK(gpu::code_for(kUsual, 87, true) == none);
  CHECK(gpu::code_for("86", 80, false) == none);
  CHECK(gpu::code_for("80-real", 90, false) == none);
  CHECK(gpu::code_for("90-virtual", 90, false) == ptx);
  CHECK(gpu::code_for("90a", 100, false) == none);
  CHECK(gpu::code_for("100f", 103, false) == machine_code);
  CHECK(gpu::code_for("100f", 120, false) == none);
  CHECK(gpu::code_for("all-major", 90, false) == machine_code);
}

TEST_CASE("a frame whose copy has failed is an error, and is not encoded") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  const DeviceStream stream(0);
  const auto memory = stream.allocate(32 * 32);
  const Plane plane{memory.get(), 32};
  Encoder encoder(video.format, {.low_latency = true});
  {
    const ScopedOptions options({.fault = Fault::failed_event});
    encoder.submit({{plane, plane, plane}, 0, Memory::device, stream.cuda_stream()});
    CHECK(thrown([&] { std::ignore = encoder.receive(); }).starts_with("the GPU failed to copy a frame in"));
  }
  CHECK(failure(video, {}) == "none");
}

TEST_CASE("running out of memory is an error that leaves the GPU usable") {
  const Video video = make_video(Content::drift, 302, 22, 2, 1);
  {
    const ScopedOptions options({.fault = Fault::out_of_memory});
    CHECK(failure(video, {}).ends_with("out of memory"));
  }
  CHECK(failure(video, {}) == "none");
}

TEST_CASE("an open that runs out of memory halfway gives back what it got, and an open encoder goes on") {
  const Video video = make_video(Content::drift, 64, 48, 6, 1);
  const Bytes alone = encode(video, {}).stream;
  Encoder running(video.format, {});
  release_idle_memory();
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  const std::size_t room = 2 * running.device_memory();
  const ScopedOptions options({.memory_bytes = total - free + room});
  CHECK(thrown([] { return Encoder({640, 480}, {}); }).ends_with("out of memory"));
  cudaMemGetInfo(&free, &total);
  CHECK(free == room);
  {
    const Encoder second(video.format, {});
    cudaMemGetInfo(&free, &total);
    CHECK(second.device_memory() == room - free);
  }
  CHECK(release_idle_memory() == room - free);
  CHECK((run_directed(running, video, [](std::size_t) { return Directions{}; }).stream == alone));
}

TEST_CASE("a 1080p stream holds at most 0.8 GB, and the next one less") {
  constexpr VideoFormat kFormat{1920, 1080};
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t total = 0;
  static_cast<void>(Encoder({16, 16}, {}));  // The first encoder also makes what the GPU keeps for good.
  release_idle_memory();
  cudaMemGetInfo(&before, &total);
  {
    const Encoder first(kFormat, {});
    const Encoder second(kFormat, {});
    cudaMemGetInfo(&after, &total);
    CHECK(first.device_memory() <= 800'000'000);
    CHECK(second.device_memory() < first.device_memory());
    CHECK(first.device_memory() + second.device_memory() == before - after);
  }
  release_idle_memory();
}

TEST_CASE("a float frame on another GPU is refused") {
  const ScopedOptions options({.gpus = 2});
  void* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, sizeof(float) * 256) == cudaSuccess);
  Encoder encoder({16, 16}, {.gpu = 1});
  const Frame frame{
      .planes = {{{static_cast<std::uint8_t*>(memory), 64}}},
      .memory = Memory::device,
      .format = FrameFormat{
          .pixels = PixelFormat::grey, .width = 16, .height = 16, .samples = SampleType::float32}};
  CHECK(thrown<UsageError>([&] { encoder.submit(frame); }).ends_with("is on cuda:0, not on cuda:1"));
  cudaFree(memory);
}

TEST_CASE("a kernel that faults or never ends fails its GPU's encoders, and no others") {
  const Video video = make_video(Content::drift, 32, 32, 20, 1);
  static int gpu = 10;  // A GPU that failed stays so.
  const int launches = GENERATE(0, 9, 60);
  const Fault fault = GENERATE(Fault::failed_launch, Fault::endless_kernel);
  CAPTURE(launches, fault);
  const bool hangs = fault == Fault::endless_kernel;
  {
    const ScopedOptions options({.gpus = ++gpu + 1, .fault = fault, .launches_before_fault = launches});
    const Settings settings{.gpu = gpu, .gpu_timeout_s = hangs ? 0.3 : 30};
    const std::string first = failure(video, settings);
    CAPTURE(first);
    CHECK(first.find(hangs ? "finished nothing for 0.3 s" : "launch failure") != std::string::npos);
    CHECK(failure(video, settings) == first);
  }
  CHECK(failure(video, {}) == "none");
}

}  // namespace
}  // namespace vpipe::test
