// What only the emulator can arrange: other thread orders, several GPUs, and faults.

#include "emulator.hpp"

#include <future>
#include <set>
#include <simt.cuh>

#include "support/catch.hpp"
#include "support/encoding.hpp"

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
  try {
    encode(video, settings);
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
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

void wait_for(const int* gate) {
  while (simt::load_acquire(gate) == 0) simt::pause();
}

TEST_CASE("an encoder that is dropped waits for the copy that its caller's stream has yet to make") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  int gate = 0;
  REQUIRE(simt::launch<wait_for>(1, 1, 32, nullptr, &gate) == cudaSuccess);
  auto dropped = std::async(std::launch::async, [&] {
    Encoder(video.format, {}).submit({video.picture(0), 0, Memory::device});
  });
  CHECK(dropped.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
  simt::store_release(&gate, 1);
  dropped.get();
}

TEST_CASE("the probe tells the reasons apart") {
  const auto [fault, status] =
      GENERATE(table<Fault, GpuStatus>({{Fault::none, GpuStatus::usable},
                                        {Fault::no_device, GpuStatus::no_device},
                                        {Fault::old_driver, GpuStatus::old_driver},
                                        {Fault::unsupported_gpu, GpuStatus::unsupported_gpu}}));
  const ScopedOptions options({.fault = fault});
  CHECK(probe_gpu().status == status);
}

TEST_CASE("running out of memory is an error that leaves the GPU usable") {
  const Video video = make_video(Content::drift, 302, 22, 2, 1);
  {
    const ScopedOptions options({.fault = Fault::out_of_memory});
    CHECK(failure(video, {}).ends_with("out of memory"));
  }
  CHECK(failure(video, {}) == "none");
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
    CHECK(first.find(hangs ? "finished nothing for 0.3 s" : "launch failure") != std::string::npos);
    CHECK(failure(video, settings) == first);
  }
  CHECK(failure(video, {}) == "none");
}

}  // namespace
}  // namespace vpipe::test
