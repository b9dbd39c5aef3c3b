#include "vpipe/stencil.hpp"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

#include "tests/analysis/arena.hpp"
#include "vpipe/device.hpp"

#if __has_include("emulator.hpp")
#include "gpu/platform/emulator/emulator.hpp"
#endif

namespace vpipe::test {
namespace {

using Floats = std::vector<float>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

MutableSamplePlane float_plane(void* data, int width, int height, Memory memory = Memory::host) {
  return {data, std::ptrdiff_t{4} * width, width, height, memory, SampleType::float32};
}

SamplePlane to_read(const MutableSamplePlane& plane) {
  return {plane.data, plane.pitch, plane.width, plane.height, plane.memory, plane.samples};
}

Bytes bits_of(const Floats& samples) {
  return bytes_of(samples.data(), samples.size());
}

Floats iterated(Stencil& stencil, Floats samples, int width, int iterations) {
  const MutableSamplePlane plane =
      float_plane(samples.data(), width, static_cast<int>(samples.size()) / width);
  stencil.run(to_read(plane), plane, iterations);
  return samples;
}

Stencil cpu_or_gpu() {
  return Stencil({.gpus = GENERATE(std::vector<int>(), std::vector<int>{0})});
}

/// Ordinary numbers, ones round the denormals, or ones that overflow; in some, a few of any bits at all.
Floats random_floats(Random& random, std::size_t count) {
  const int exponent = std::array{120, 120, 0, 247}[random.between(0, 3)];
  const bool wild = random.between(0, 3) == 0;
  Floats samples(count);
  for (float& sample : samples) {
    const bool special = wild && random.between(0, 300) == 0;
    const std::uint32_t high = random.between(0, 1) << 8 | (special ? 255 : exponent + random.between(0, 7));
    const std::uint32_t fraction =
        special && random.between(0, 1) == 0 ? 0 : random.between(0, (1 << 23) - 1);
    sample = std::bit_cast<float>(high << 23 | fraction);
  }
  return samples;
}

/// The same seed gives the same planes, wherever they lie.
struct StencilTrial {
  bool on_gpu;
  Random random;
  Arena arena{};

  /// Half are aligned throughout, as the kernel's fast path needs.
  MutableSamplePlane plane(int width, int height) {
    const bool aligned = random.between(0, 1) == 0;
    const int skew = aligned ? 0 : random.between(0, 3);
    const int pitch = aligned ? (width + 3) / 4 * 4 : width + random.between(0, 5);
    const Memory memory = random.between(0, 1) == 0 && on_gpu ? Memory::device : Memory::host;
    const Floats samples = random_floats(random, skew + pitch * (height - 1) + width);
    MutableSamplePlane made =
        float_plane(arena.put(bits_of(samples), memory) + 4 * skew, width, height, memory);
    made.pitch = 4 * pitch;
    if (random.between(0, 4) != 0) return made;
    made.data = static_cast<std::uint8_t*>(made.data) + made.pitch * (height - 1);
    made.pitch = -made.pitch;
    return made;
  }

  std::vector<Bytes> run(Stencil& stencil, int width, int height, int iterations) {
    const MutableSamplePlane first = plane(width, height);
    stencil.run(to_read(first), random.between(0, 2) == 0 ? first : plane(width, height), iterations,
                arena.stream());
    return arena.contents();
  }
};

void require_cpu_bits(Stencil& stencil, int seed, int width, int height, int iterations) {
  CAPTURE(seed, width, height, iterations);
  Stencil cpu;
  REQUIRE((StencilTrial{true, Random(seed)}.run(stencil, width, height, iterations) ==
           StencilTrial{false, Random(seed)}.run(cpu, width, height, iterations)));
}

std::vector<int> random_gpus(Random& random, int most) {
  std::vector<int> gpus(random.between(1, most));
  for (int& gpu : gpus) gpu = random.between(0, gpu_count() - 1);
  return gpus;
}

TEST_CASE("the stencil takes the neighbours' mean, and keeps the edges", "[stencil]") {
  Stencil stencil = cpu_or_gpu();
  const Floats start{1, 2, 3, 4, 5, 0, 16, 6, 7, 8, 9, 10};
  CHECK(iterated(stencil, start, 4, 0) == start);
  CHECK(iterated(stencil, start, 4, 1) == Floats{1, 2, 3, 4, 5, 7.75, 4.5, 6, 7, 8, 9, 10});
  CHECK(iterated(stencil, start, 4, 2) == Floats{1, 2, 3, 4, 5, 4.875, 6.4375, 6, 7, 8, 9, 10});
  for (const int width : {1, 2, 6, 12}) CHECK(iterated(stencil, start, width, 9) == start);
  CHECK(iterated(stencil, {3}, 1, 9) == Floats{3});
}

TEST_CASE("the stencil's arithmetic is as documented, whatever the thread's rounding", "[stencil]") {
  Stencil stencil = cpu_or_gpu();
  const auto mean = [&](float above, float below, float left, float right) {
    std::fesetround(FE_UPWARD);
    const Floats result = iterated(stencil, {0, above, 0, left, 0, right, 0, below, 0}, 3, 1);
    CHECK(std::fegetround() == FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    return std::bit_cast<std::uint32_t>(result[4]);
  };
  CHECK(mean(0x1p30F, -0x1p30F, 1, 3) == std::bit_cast<std::uint32_t>(1.0F));
  CHECK(mean(0x1p30F, 1, -0x1p30F, 3) == 0);
  CHECK(mean(0x4p-149F, 0x3p-149F, 0x2p-149F, 0x1p-149F) == 2);  // 2.5 goes to the even neighbour.
  CHECK(mean(0x1p127F, 0x1p127F, 0, 0) == std::bit_cast<std::uint32_t>(kInfinity));
  CHECK(mean(kInfinity, 0, -kInfinity, 0) == 0x7fffffff);
  CHECK(mean(-0.0F, -0.0F, -0.0F, -0.0F) == 0x80000000);
}

TEST_CASE("every depth of fusing matches the CPU, across the seams of strips", "[stencil]") {
  for (int fused = 1; fused <= kMaxFusedIterations; ++fused) {
    Stencil stencil({.gpus = {0}, .fused = fused});
    for (const int width : {227, 228, 229, 232, 243, 244, 245, 360})
      require_cpu_bits(stencil, 1000 * fused + width, width, 40 + fused + width % 9,
                       fused + width % 2 * fused);
  }
}

TEST_CASE("every split matches the CPU", "[stencil]") {
  for (int seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Stencil stencil({.gpus = random_gpus(random, 9), .fused = random.between(1, kMaxFusedIterations)});
    for (const int most : {4, 40, 130}) {
      const int width = random.between(1, 2 * most);
      const int height = random.between(1, most);
      require_cpu_bits(stencil, seed + most, width, height, random.between(0, seed % 2 == 0 ? 4 : 30));
    }
  }
}

TEST_CASE("bands match the CPU, and keep to the budget", "[stencil]") {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const std::vector<int> gpus = random_gpus(random, 3);
    const int width = random.between(1, 24) * 8;
    const int rows = random.between(12, seed % 2 == 0 ? 24 : 200);
    const std::size_t budget = gpus.size() * rows * 4 * width;
    Stencil stencil({.gpus = gpus, .memory_budget = budget, .fused = random.between(1, kMaxFusedIterations)});
    for (const int most : {rows, 3 * rows}) {
      const int narrower = width - random.between(0, 7);
      const int height = random.between(most / 2, most);
      require_cpu_bits(stencil, seed + most, narrower, height, random.between(1, 3 + rows / 8));
      REQUIRE(stencil.device_memory() <= budget * std::min<std::size_t>(gpus.size(), gpu_count()));
    }
  }
}

TEST_CASE("a stencil holds only the buffers that it needs, and keeps them", "[stencil]") {
  Arena arena;
  const auto plane = float_plane(arena.room<float>(64 * 64, Memory::device), 64, 64, Memory::device);
  const auto result = float_plane(arena.room<float>(64 * 64, Memory::device), 64, 64, Memory::device);
  Stencil stencil({.gpus = {0}});
  for (const auto [iterations, buffers] : {std::array{8, 0}, {16, 1}, {17, 2}, {1, 2}}) {
    stencil.run(to_read(plane), result, iterations, arena.stream());
    CHECK(stencil.device_memory() == std::size_t{4} * 64 * 64 * buffers);
  }
}

TEST_CASE("a stencil follows the caller's stream", "[stencil]") {
  Arena arena;
  Floats result(9);
  const auto plane = float_plane(arena.room<float>(9, Memory::device), 3, 3, Memory::device);
  Stencil stencil({.gpus = {0}});
  const auto closed = gpu::pools_of(0).mapped.take<int>(1);
  closed[0] = 0;
  launch_hold(closed.get(), 0.1, 1, 32, arena.stream());
  gpu::check(cudaMemsetAsync(plane.data, 0, 36, arena.stream()), "run a test");
  stencil.run(to_read(plane), float_plane(result.data(), 3, 3), 1, arena.stream());
  CHECK(result == Floats(9));
}

TEST_CASE("a plane's rows may lie more than 2^32 bytes apart", "[stencil]") {
  constexpr std::ptrdiff_t kPitch = 0x7ffffff0;
  constexpr int kRows = 6;
  void* memory = mmap(nullptr, kPitch * kRows, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const auto row = [&](int y) { return static_cast<std::uint8_t*>(memory) + y * kPitch; };
  Stencil stencil = cpu_or_gpu();
  Random random(1);
  const Floats start = random_floats(random, 5 * kRows);
  Floats found(start.size());
  for (int y = 0; y < kRows; ++y) std::memcpy(row(y), &start[5 * y], 20);
  const MutableSamplePlane plane{memory, kPitch, 5, kRows, Memory::host, SampleType::float32};
  stencil.run(to_read(plane), plane, 3);
  for (int y = 0; y < kRows; ++y) std::memcpy(&found[5 * y], row(y), 20);
  munmap(memory, kPitch * kRows);
  CHECK((bits_of(found) == bits_of(iterated(stencil, start, 5, 3))));
}

TEST_CASE("a wrong stencil is refused by name, and nothing is written", "[stencil]") {
  Stencil stencil = cpu_or_gpu();
  Floats samples(8 * 40, 1);
  samples[9] = 5;
  const Floats before = samples;
  const auto window = [&](int first, int width, int height) {
    return MutableSamplePlane{&samples[first], 32, width, height, Memory::host, SampleType::float32};
  };
  const SamplePlane plane = to_read(window(0, 4, 4));
  CHECK_REFUSED(stencil.run(plane, window(0, 4, 4), -1), "iterations");
  CHECK_REFUSED(stencil.run(plane, window(64, 4, 5), 1), "result is 4x5");
  CHECK_REFUSED(stencil.run(plane, window(64, kMaxStencilSide + 1, 1), 1), "500000000 samples a side");
  CHECK_REFUSED(stencil.run({samples.data(), 32, 4, 4}, window(64, 4, 4), 1), "float32");
  CHECK_REFUSED(stencil.run(plane, float_plane(&samples[64], 4, 4, Memory::device), 1), "device memory");
  for (const int first : {3, 5, 24}) CHECK_REFUSED(stencil.run(plane, window(first, 4, 4), 1), "overlap");
  CHECK_REFUSED(stencil.run(to_read(window(24, 4, 4)), window(0, 4, 4), 1), "overlap");
  CHECK_REFUSED(
      Stencil({.gpus = {0, 0}, .memory_budget = 767}).run(to_read(window(0, 8, 40)), window(0, 8, 40), 1),
      "budget of 767 bytes is too small: bands of rows of 8 floats need 768 bytes on cuda:0");
  CHECK(samples == before);
  stencil.run(plane, window(4, 4, 4), 1);
  CHECK(samples[14] == 2);
  CHECK_REFUSED(Stencil({.fused = 0}), "fused");
  CHECK_REFUSED(Stencil({.fused = kMaxFusedIterations + 1}), "fused");
  CHECK_REFUSED(Stencil({.gpus = std::vector<int>(kMaxStencilParts + 1)}), "at most 64 parts");
  CHECK_THROWS_AS(Stencil({.gpus = {0, 99}}), Error);
}

#if __has_include("emulator.hpp")
TEST_CASE("a plane that is larger than a GPU's free memory is streamed", "[stencil]") {
  Stencil stencil({.gpus = {0, 0}});
  Stencil cpu;
  Random random(1);
  const Floats start = random_floats(random, 64 * 200);
  release_idle_memory();
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  const emulator::Options usual = emulator::options();
  emulator::Options small = usual;
  small.memory_bytes = total - free + 4000;
  emulator::set_options(small);
  CHECK_THROWS_WITH(iterated(stencil, start, 64, 5), containing("too little free memory"));
  small.memory_bytes += 30'000;
  emulator::set_options(small);
  CHECK((bits_of(iterated(stencil, start, 64, 5)) == bits_of(iterated(cpu, start, 64, 5))));
  emulator::set_options(usual);
}
#endif

}  // namespace
}  // namespace vpipe::test
