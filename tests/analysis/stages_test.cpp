#include "vpipe/stages.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <functional>
#include <limits>

#include "tests/analysis/arena.hpp"

namespace vpipe::test {
namespace {

/// The same seed gives the same samples, wherever they lie.
struct Trial {
  Stages& stages;
  bool on_gpu;
  Random random;
  Arena arena{};

  Memory memory() { return random.between(0, 2) != 0 && on_gpu ? Memory::device : Memory::host; }

  /// At any alignment and pitch. Of its samples, half of the planes have only the extremes, or only one
  /// value.
  MutableSamplePlane plane(int width, int height, SampleType samples = SampleType::integer) {
    const int size = samples == SampleType::integer ? 1 : samples == SampleType::float32 ? 4 : 2;
    const int skew = size * random.between(0, 3);
    const int pitch = size * (width + random.between(0, 5));
    const int kind = random.between(0, 5);
    Bytes bytes(skew + pitch * (height - 1) + size * width);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const bool has_exponent = size > 1 && i % size == size - 1U;
      bytes[i] = kind == 0   ? 0
                 : kind == 1 ? 255
                 : kind == 2 ? 255 * random.between(0, 1)
                             : random.between(0, 255);
      if (has_exponent && kind > 3) bytes[i] = (bytes[i] & 0x87) | 0x38;  // Finite, and near enough to round.
    }
    const Memory where = memory();
    std::uint8_t* data = arena.put(bytes, where) + skew;
    if (random.between(0, 3) != 0) return {data, pitch, width, height, where, samples};
    return {data + pitch * (height - 1), -pitch, width, height, where, samples};
  }

  SamplePlane input(int width, int height, SampleType samples = SampleType::integer) {
    const MutableSamplePlane made = plane(width, height, samples);
    return {made.data, made.pitch, width, height, made.memory, samples};
  }

  SamplePlane input(int most_side) {
    const int width = random.between(1, most_side);
    return input(width, random.between(1, most_side));
  }

  template <class Record>
  Records<Record> records(std::size_t count) {
    const Memory where = memory();
    return {arena.room<Record>(count, where), count, where};
  }
};

void require_twins(int seeds, const std::function<void(Trial&, int)>& run) {
  Stages cpu;
  Stages gpu(0);
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Trial plain{cpu, false, Random(seed)};
    Trial fast{gpu, true, Random(seed)};
    run(plain, seed);
    run(fast, seed);
    REQUIRE((plain.arena.contents() == fast.arena.contents()));
  }
}

Stages either() {
  return Stages(GENERATE(std::optional<int>(), std::optional<int>(0)));
}

template <class Sample>
SamplePlane plane_of(const std::vector<Sample>& samples, int width, SampleType type = SampleType::integer) {
  return {samples.data(), width * std::ptrdiff_t{sizeof(Sample)},
          width,          static_cast<int>(samples.size()) / width,
          Memory::host,   type};
}

template <class Record>
Records<Record> all_of(std::vector<std::remove_const_t<Record>>& records) {
  return {records.data(), records.size()};
}

TEST_CASE("the motion search matches its twin") {
  require_twins(36, [](Trial& trial, int seed) {
    constexpr std::array kRanges{0, 1, 2, 5, 6, 11, 16, 23, kMaxSearchRange};
    constexpr std::array kLambdas{0, 3, 700, kMaxLambda, 0};
    const MotionSettings settings{8 << seed % 4, kRanges[seed / 4], kLambdas[seed % 5]};
    std::vector<MotionJob> jobs(settings.range == 1 ? 40 : 2);  // More than one launch takes.
    for (MotionJob& job : jobs) {
      job.plane = settings.range == 1 ? trial.input(30)
                                      : trial.input(trial.random.between(1, 90 + 3 * settings.range),
                                                    trial.random.between(1, settings.range > 16 ? 12 : 70));
      job.reference = trial.input(job.plane.width, job.plane.height);
      job.motion =
          trial.records<BlockMotion>(block_count(job.plane.width, job.plane.height, settings.block_size));
      const int reach = std::array{0, 9, 40, 32767}[trial.random.between(0, 3)];
      if (reach == 0) continue;
      std::vector<std::int16_t> values(2 * job.motion.size);
      for (std::int16_t& value : values)
        value = std::clamp(trial.random.between(-2 * reach, 2 * reach), -reach - 1, reach);
      const Memory where = trial.memory();
      const void* predictors = trial.arena.put(bytes_of(values.data(), values.size()), where);
      job.predictors = {static_cast<const BlockVector*>(predictors), job.motion.size, where};
    }
    trial.stages.search_motion(jobs, settings, trial.arena.stream());
  });
}

TEST_CASE("intra costs and the denoiser match their twins") {
  require_twins(22, [](Trial& trial, int seed) {
    std::vector<IntraJob> intra;
    std::vector<DenoiseJob> denoise;
    for (const int side : {3, 40, 150}) {
      const SamplePlane plane = trial.input(side);
      intra.push_back(
          {plane, trial.records<std::uint32_t>(block_count(plane.width, plane.height, 8 << seed % 4))});
      denoise.push_back({plane, trial.plane(plane.width, plane.height)});
    }
    trial.stages.intra_costs(intra, 8 << seed % 4, trial.arena.stream());
    trial.stages.denoise(denoise, seed % 11, trial.arena.stream());
  });
}

TEST_CASE("the reductions match their twins, bit for bit") {
  require_twins(6, [](Trial& trial, int seed) {
    std::vector<ReduceJob> jobs(40);
    for (int i = 0; ReduceJob & job : jobs) {
      const auto samples = static_cast<SampleType>(i % 4);
      const int width = i == 0 ? kMaxFrameSide : trial.random.between(1, 140);
      const int height = i++ == 0 ? 2 : trial.random.between(1, 14 * seed + 1);
      job = {trial.input(width, height, samples), trial.records<PlaneSums>(1)};
      if (i % 5 != 0) job.reference = trial.input(width, height, samples);
      if (i % 3 == 0) job.peak = 0.1 * i;
    }
    trial.stages.reduce(jobs, trial.arena.stream());
  });
}

TEST_CASE("a stack's sums are those of its planes, one by one") {
  require_twins(24, [](Trial& trial, int seed) {
    const auto samples = static_cast<SampleType>(seed % 4);
    const int width = trial.random.between(1, 1200);
    const int height = trial.random.between(1, 5);
    const int count = trial.random.between(1, 7);
    const auto layer = [&](SamplePlane stack, int index) {
      stack.data = static_cast<const std::uint8_t*>(stack.data) + index * height * stack.pitch;
      stack.height = height;
      return stack;
    };
    const SamplePlane planes = trial.input(width, height * count, samples);
    const SamplePlane references = trial.input(width, height * count, samples);
    const int step = seed % 3 - 1;  // No reference, one for all, or one each.
    const auto job_from = [&](int index, Records<PlaneSums> sums) {
      return ReduceJob{layer(planes, index),
                       sums,
                       step < 0 ? SamplePlane() : layer(references, step * index),
                       std::nullopt,
                       static_cast<int>(sums.size),
                       height * planes.pitch,
                       step * height * references.pitch};
    };
    std::vector jobs{job_from(0, trial.records<PlaneSums>(count))};
    const Records<PlaneSums> singly = trial.records<PlaneSums>(count);
    for (int i = 0; i < count; ++i) jobs.push_back(job_from(i, {singly.data + i, 1, singly.memory}));
    trial.stages.reduce(jobs, trial.arena.stream());
    const std::vector<Bytes> arrays = trial.arena.contents();
    REQUIRE((arrays[2] == arrays[3]));
  });
}

TEST_CASE("the kernels' clock runs only for kernels") {
  const Bytes samples(64 * 2000, 1);
  PlaneSums sums;
  const ReduceJob job{plane_of(samples, 64), {&sums, 1}};
  Stages cpu;
  cpu.time_kernels();
  CHECK(!cpu.busy_seconds());
  Stages stages(0);
  stages.reduce({&job, 1});
  CHECK(!stages.busy_seconds());
  stages.time_kernels();
  CHECK(stages.busy_seconds() == 0.0);
  const auto start = std::chrono::steady_clock::now();
  stages.reduce({&job, 1});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const double busy = stages.busy_seconds().value();
  CHECK((busy > 0 && busy <= elapsed.count()));
  CHECK(stages.busy_seconds() == busy);
}

TEST_CASE("a search finds a known shift, if its range or its predictor reaches it") {
  constexpr int kSide = 192;
  const int size = GENERATE(8, 16, 32, 64);
  Stages stages = either();
  const Bytes noise = make_video(Content::noise, kSide, kSide, 1, 1).frames[0];
  const SamplePlane reference{noise.data() + 20 * kSide + 20, kSide, 128, 128};
  const SamplePlane plane{noise.data() + (20 + 2) * kSide + 20 + 5, kSide, 128, 128};
  std::vector<BlockMotion> motion(block_count(128, 128, size));
  std::vector<BlockVector> predictors(motion.size(), {4, 2});
  const auto first_block = [&](int range, int lambda, Records<const BlockVector> given) {
    stages.search_motion({{{plane, reference, all_of<BlockMotion>(motion), given}}}, {size, range, lambda});
    return std::array<int, 4>{motion[0].vector.x, motion[0].vector.y, motion[0].distortion == 0 ? 0 : 1,
                              static_cast<int>(motion[0].cost - motion[0].distortion)};
  };
  CHECK(first_block(5, 10, {}) == std::array{5, 2, 0, 10 * (7 + 5)});
  CHECK(first_block(4, 0, {})[2] == 1);
  CHECK(first_block(1, 10, all_of<const BlockVector>(predictors)) == std::array{5, 2, 0, 10 * (3 + 1)});
  if (size < 64) CHECK(first_block(5, kMaxLambda, {}) == std::array{0, 0, 1, 2 * kMaxLambda});
}

TEST_CASE("an intra cost is that of the best of three predictions") {
  Stages stages = either();
  Bytes samples(24 * 8);
  for (int i = 0; i < 24 * 8; ++i) samples[i] = i % 24 < 16 ? 2 * (i / 24) : 100 + 2 * (i % 2);
  std::vector<std::uint32_t> costs(3);
  stages.intra_costs({{{plane_of(samples, 24), all_of<std::uint32_t>(costs)}}}, 8);
  CHECK(costs == std::vector<std::uint32_t>{16 * (1 + 9 + 25 + 49), 0, 64});
  for (int i = 0; i < 24 * 8; ++i) samples[i] = 2 * (i % 8);
  stages.intra_costs({{{plane_of(samples, 8), all_of<std::uint32_t>(costs)}}}, 8);
  CHECK(costs == std::vector<std::uint32_t>{16 * (1 + 9 + 25 + 49), 0, 0});
}

TEST_CASE("the denoiser takes out a speck, and keeps an edge") {
  Stages stages = either();
  Bytes clean(13 * 7);
  for (int i = 0; i < 13 * 7; ++i) clean[i] = i % 13 < 6 ? 40 : 200;
  Bytes speckled = clean;
  speckled[3 * 13 + 2] += 4;
  const int strength = GENERATE(0, 5);
  Bytes filtered(clean.size());
  stages.denoise({{{plane_of(speckled, 13), {filtered.data(), 13, 13, 7}}}}, strength);
  CHECK(filtered == (strength == 0 ? speckled : clean));
}

TEST_CASE("reductions give the sums that were worked out beforehand") {
  Stages stages = either();
  const auto reduce = [&](const SamplePlane& plane, const SamplePlane& reference = {}) {
    PlaneSums sums;
    stages.reduce({{{plane, {&sums, 1}, reference}}});
    return sums;
  };
  const auto values = [](const PlaneSums& s) {
    return std::array{s.sum, s.sum_of_squares, s.minimum, s.maximum, s.squared_error};
  };
  const Bytes bytes{1, 2, 3, 4, 5, 255};
  const PlaneSums sums = reduce(plane_of(bytes, 3), plane_of(Bytes(6, 3), 3));
  CHECK(values(sums) == std::array<double, 5>{270, 55 + 65025, 1, 255, 10 + 252 * 252});
  CHECK(std::abs(sums.psnr - 10 * std::log10(65025.0 * 6 / sums.squared_error)) < 1e-9);
  CHECK(reduce(plane_of(bytes, 3), plane_of(bytes, 3)).psnr == 100);
  CHECK(reduce(plane_of(bytes, 3)).psnr == 0);

  std::vector<float> floats{-1.5F, 0.25F, 2, 4};
  const PlaneSums real = reduce(plane_of(floats, 2, SampleType::float32),
                                plane_of(std::vector<float>(4, 2), 2, SampleType::float32));
  CHECK(values(real) == std::array{4.75, 22.3125, -1.5, 4.0, 19.3125});
  CHECK(std::abs(real.psnr - 10 * std::log10(4 / 19.3125)) < 1e-9);
  floats[0] = std::numeric_limits<float>::quiet_NaN();
  CHECK(std::isnan(reduce(plane_of(floats, 2, SampleType::float32)).sum));
  CHECK(reduce(plane_of(floats, 2, SampleType::float32)).minimum == 0.25);

  const std::vector<std::uint16_t> halves{0x3c00, 0xc000, 0x0001};
  CHECK(reduce(plane_of(halves, 3, SampleType::float16)).sum == 1 - 2 + 0x1p-24);
  CHECK(reduce(plane_of(halves, 3, SampleType::bfloat16)).maximum == 0x1p-7);
}

TEST_CASE("stages on the device follow the caller's stream, and neither wait nor allocate", "[held]") {
  Stages stages(0);
  Arena arena;
  const SamplePlane plane{arena.put(Bytes(99, 1), Memory::device), 11, 11, 9, Memory::device};
  const MutableSamplePlane copy{arena.room<std::uint8_t>(99, Memory::device), 11, 11, 9, Memory::device};
  constexpr int kCalls = 20;
  auto* sums = arena.room<PlaneSums>(kCalls, Memory::device);
  const auto sum_of_copy = [&](int i) {
    stages.denoise({{{plane, copy}}}, 0, arena.stream());
    stages.reduce({{{{copy.data, 11, 11, 9, Memory::device}, {sums + i, 1, Memory::device}}}},
                  arena.stream());
  };
  sum_of_copy(0);
  const std::size_t warm = stages.device_memory();
  {
    const Gate gate(arena.stream());
    for (int i = 0; i < kCalls; ++i) {
      gpu::check(cudaMemsetAsync(const_cast<void*>(plane.data), i, 99, arena.stream()), "run a test");
      sum_of_copy(i);
    }
    CHECK(gate.holds());
  }
  const Bytes results = arena.contents()[2];
  for (int i = 0; i < kCalls; ++i) CHECK(reinterpret_cast<const PlaneSums*>(results.data())[i].sum == 99 * i);
  CHECK(warm > 0);
  CHECK(stages.device_memory() == warm);
}

TEST_CASE("a wrong job is refused by name, and nothing is written") {
  Stages stages = either();
  Bytes samples(64 * 4);
  std::vector<BlockMotion> motion(1, {.cost = 77});
  const SamplePlane plane{samples.data(), 8, 8, 8};
  const MotionJob good{plane, plane, all_of<BlockMotion>(motion)};
  const auto search = [&](const std::function<void(MotionJob&)>& spoil) {
    std::array jobs{good, good};
    spoil(jobs[1]);
    stages.search_motion(jobs, {});
  };
  CHECK_REFUSED(search([](MotionJob& job) { job.plane.data = nullptr; }), "job 1: plane is null");
  CHECK_REFUSED(search([](MotionJob& job) { job.plane.height = 0; }), "not 8x0");
  CHECK_REFUSED(search([](MotionJob& job) { job.plane.pitch = -7; }), "pitch of -7");
  CHECK_REFUSED(search([](MotionJob& job) { job.plane.memory = Memory::device; }), "device memory");
  CHECK_REFUSED(search([](MotionJob& job) { job.plane.samples = SampleType::float16; }), "8-bit");
  CHECK_REFUSED(search([](MotionJob& job) { job.reference.width = 7; }), "reference is 7x8");
  CHECK_REFUSED(search([](MotionJob& job) { job.motion.size = 0; }), "motion must have a size of 1");
  CHECK_REFUSED(search([](MotionJob& job) { job.predictors.size = 1; }), "predictors is null");
  CHECK(motion[0].cost == 77);
  CHECK_REFUSED(stages.search_motion({}, {.block_size = 12}), "block size");
  CHECK_REFUSED(stages.search_motion({}, {.range = 65}), "range");
  CHECK_REFUSED(stages.search_motion({}, {.lambda = -1}), "lambda");
  CHECK_REFUSED(stages.intra_costs({{{plane}}}, 8), "costs");
  CHECK_REFUSED(stages.denoise({}, 11), "strength");
  CHECK_REFUSED(stages.denoise({{{plane, {samples.data(), 8, 8, 8}}}}, 1), "the plane itself");
  PlaneSums sums;
  const SamplePlane askew{samples.data() + 1, 4, 1, 1, Memory::host, SampleType::float32};
  CHECK_REFUSED(stages.reduce({{{askew, {&sums, 1}}}}), "not aligned");
  CHECK_REFUSED(stages.reduce({{{plane, {&sums, 1}, plane, 0.0}}}), "peak");
  CHECK_REFUSED(stages.reduce({{{.plane = plane, .sums = {&sums, 1}, .count = 0}}}), "count must be");
  CHECK_REFUSED(stages.reduce({{{.plane = plane, .sums = {&sums, 1}, .count = 2}}}), "a size of 2");
  CHECK_REFUSED(stages.reduce({{{.plane = plane, .count = 2, .stride = PTRDIFF_MIN}}}), "stride");
  CHECK_NOTHROW(stages.reduce({}));
  CHECK_THROWS_AS(Stages(99), Error);
}

}  // namespace
}  // namespace vpipe::test
