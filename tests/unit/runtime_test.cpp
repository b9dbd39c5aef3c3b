// The kernels against their plain twins, and the parts of the runtime that need CUDA's own calls.

#include <cmath>
#include <cstring>
#include <future>
#include <optional>

#include "gpu/backend/batch.hpp"
#include "gpu/backend/sum_squared_errors.hpp"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/open_stream.hpp"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/scratch.hpp"
#include "src/base/bit_writer.hpp"
#include "src/cpu/stages.hpp"
#include "src/image/picture_view.hpp"
#include "src/pipeline/stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::gpu {
namespace {

using test::Bytes;

/// Mapped memory, which both sides can read, with guard bytes round every array.
class Bench {
 public:
  template <class T = std::uint8_t>
  T* array(std::size_t count) {
    const std::size_t bytes = count * sizeof(T) + 2 * kGuard;
    std::uint8_t* memory = buffers_.emplace_back(pools.mapped.take<std::uint8_t>(bytes)).get();
    std::memset(memory, kPattern, bytes);
    return reinterpret_cast<T*>(memory + kGuard);
  }

  template <class Job>
  void run(void (*stage)(const Launch<Job>&), const Job& job) {
    Job* mapped = std::construct_at(array<Job>(1), job);
    Timeline timeline{ring()};
    stage({mapped, mapped, 0, 1, stream.get(), &timeline});
    wait();
  }

  Span* ring() {
    return static_cast<Span*>(std::memset(array<Span>(kSpanRing), 0, kSpanRing * sizeof(Span)));
  }

  void wait() {
    check(cudaStreamSynchronize(stream.get()), "run a test");
    for (const auto& buffer : buffers_) {
      const std::span bytes(buffer.get(), buffer.get_deleter().bytes);
      REQUIRE(std::ranges::count(bytes.first(kGuard), kPattern) +
                  std::ranges::count(bytes.last(kGuard), kPattern) ==
              2 * kGuard);
    }
  }

  Pools pools;
  CudaStream stream = make_stream();

 private:
  static constexpr int kGuard = 64;
  static constexpr std::uint8_t kPattern = 0x5c;
  std::vector<Buffer<std::uint8_t>> buffers_;
};

AnalysisJob analysis_job(Bench& bench, const Geometry& size, int denoise, const Pyramid& previous) {
  return {size,
          denoise,
          Yuv(bench.array(size.picture_bytes()), size),
          Yuv(bench.array(size.picture_bytes()), size),
          Pyramid(bench.array(Pyramid::bytes(size)), size),
          previous,
          bench.array<Displacement>(size.quarter_blocks()),
          bench.array<BlockCost>(size.macroblocks()),
          bench.array<CostSums>(1)};
}

/// Encodes with those rings in place of the usual ones, on one thread.
Bytes encode_with(const Rings& rings, const test::Video& video, const Settings& settings) {
  const auto syntax = std::make_shared<vpipe::h264::StreamSyntax>(video.format, settings, rings.frames);
  const auto open = [&](const StreamConfig& config) { return gpu::h264::open_stream(config, syntax); };
  Stream stream(video.format, settings, {rings, syntax, gpu_backend(0), open});
  Bytes bytes;
  const auto receive = [&] {
    const auto packet = stream.receive(kNever);
    if (packet) bytes.insert(bytes.end(), packet->data.begin(), packet->data.end());
    return packet.has_value();
  };
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    while (stream.full()) receive();
    stream.wait_for_room(kNever);
    stream.push({video.picture(i), static_cast<std::int64_t>(10 * i)}, {}, {});
  }
  for (stream.finish(); receive();) {
  }
  stream.fail(std::make_exception_ptr(Error("the test is over")));
  return bytes;
}

TEST_CASE("the stages match their CPU twins") {
  const int seed = GENERATE(range(0, 36));
  CAPTURE(seed);
  test::Random random(seed);
  const int width = seed < 3 ? 2 + 16 * seed : 2 * random.between(1, 110);
  const Geometry size(width, 2 * random.between(1, seed < 3 ? 2 : 60));
  const int denoise = seed % 2 * random.between(1, kMaxDenoise);
  const auto video = test::make_video(static_cast<test::Content>(seed / 2 % test::kContents), size.width,
                                      size.height, 2, seed);
  Bench bench;
  AnalysisJob job{};
  AnalysisJob twin{};
  for (std::size_t frame = 0; frame < 2; ++frame) {
    job = analysis_job(bench, size, denoise, job.pyramid);
    twin = analysis_job(bench, size, denoise, twin.pyramid);
    copy_picture(video.picture(frame), view_of(job.input), size.width, size.height);
    bench.run(analyse, job);

    const std::span costs(twin.costs, size.macroblocks());
    cpu::filter(video.picture(frame), twin.source, size, denoise);
    cpu::build_pyramid(twin.source.luma, twin.pyramid);
    cpu::search_blocks(twin.pyramid, frame == 0 ? nullptr : &twin.previous,
                       std::span(twin.coarse, size.quarter_blocks()), costs);
    *twin.sums = cpu::sum_costs(costs);
    REQUIRE(std::memcmp(job.source.luma.data, twin.source.luma.data, size.picture_bytes()) == 0);
    REQUIRE(std::memcmp(job.pyramid.half.data, twin.pyramid.half.data, Pyramid::bytes(size)) == 0);
    REQUIRE(std::memcmp(job.coarse, twin.coarse, size.quarter_blocks() * sizeof(Displacement)) == 0);
    REQUIRE(std::memcmp(job.costs, twin.costs, costs.size_bytes()) == 0);
    REQUIRE(std::memcmp(job.sums, twin.sums, sizeof(CostSums)) == 0);
  }

  copy_picture(video.picture(0), view_of(job.input), size.width, size.height);
  const ErrorJob errors{size, job.input, job.source, bench.array<ErrorSums>(1)};
  bench.run(sum_squared_errors, errors);
  CHECK(errors.sums->total(size) ==
        cpu::squared_error(video.picture(0)[0], read_only(job.source)[0], size.width, size.height, 8));
}

TEST_CASE("the squared errors of deep pictures match their CPU twin") {
  const int seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  test::Random random(seed);
  const Geometry size(2 * (seed + 8 * random.between(1, 9)), 2 * random.between(1, 40));
  Bench bench;
  const auto picture = [&](int least, int most) {
    auto* samples = bench.array<DeepSample>(size.picture_samples());
    std::generate_n(samples, size.picture_samples(), [&] { return random.between(least, most); });
    return AnyYuv(samples, size, 12);
  };
  const ErrorJob job{size, picture(0, seed % 2 * 4095), picture(seed < 4 ? 4095 : 0, 4095),
                     bench.array<ErrorSums>(1)};
  bench.run(sum_squared_errors, job);
  CHECK(job.sums->total(size) ==
        cpu::squared_error(read_only(job.a)[0], read_only(job.b)[0], size.width, size.height, 12));
}

/// The middle one of five frames after the temporal filter, at their own depth. `sample(plane, x, y, frame)`
/// is in 10-bit codes.
template <class SampleAt>
std::vector<int> filtered_in_time(const Geometry& size, int bit_depth, int qp, SampleAt sample) {
  Bench bench;
  const std::size_t count = size.picture_samples();
  const std::size_t bytes = FrameRing::bytes(size, 5, 0);
  PrepareJob job{};
  job.frames =
      FrameRing::at(static_cast<std::uint8_t*>(std::memset(bench.array(bytes), 0, bytes)), size, 5, 1, 2);
  job.qp = 256 * qp;
  job.filter_strength = 256;
  job.filter_frames[0] = job.filter_frames[1] = 2;
  job.filtered = Yuv(bench.array(count), size);
  job.deep_frames = {bench.array<DeepSample>(5 * count), bit_depth};
  job.deep_filtered = DeepYuv(bench.array<DeepSample>(count), size);
  for (int i = 0; i < 15; ++i) {
    const int frame = i / 3 - 2;
    const DeepImage deep = job.deep_frames.source(job.frames, frame).plane(i % 3);
    for (int at = 0; at < deep.width * deep.height; ++at) {
      deep.data[at] = sample(i % 3, at % deep.width, at / deep.width, frame);
      job.frames.source(frame).plane(i % 3).data[at] = deep.data[at] >> 2;
    }
  }
  bench.run(filter_in_time, job);
  const std::span narrow(job.filtered.luma.data, count);
  if (bit_depth == 8) return {narrow.begin(), narrow.end()};
  const std::span deep(job.deep_filtered.luma.data, count);
  CHECK(std::ranges::equal(narrow, deep, {}, {}, [](int value) { return value >> 2; }));
  return {deep.begin(), deep.end()};
}

TEST_CASE("the temporal filter follows motion in deep pictures, and keeps their low bits") {
  const Geometry size(64, 48);
  const auto scene = [](int plane, double x, double y, int frame) {
    const double scale = plane == 0 ? 1 : 2;
    const double u = scale * x - 0.75 * frame;
    const double v = scale * y + 1.25 * frame;
    return 512 + (200 * std::sin(0.31 * u + plane) + 200 * std::sin(0.23 * v + 0.1 * u)) / (scale * scale);
  };
  // The mean error in 10-bit codes, away from the edges, of frames that have noise of that amplitude.
  const auto error = [&](int bit_depth, int noise, int plane) {
    test::Random random(1);
    const auto result = filtered_in_time(size, bit_depth, 30, [&](int own, int x, int y, int frame) {
      return std::lround(scene(own, x, y, frame)) + random.between(-noise, noise);
    });
    const int shift = plane == 0 ? 0 : 1;
    const int first = plane == 0 ? 0 : (3 + plane) * 32 * 24;
    double sum = 0;
    for (int y = 16 >> shift; y < 32 >> shift; ++y) {
      for (int x = 16 >> shift; x < 48 >> shift; ++x)
        sum += std::abs((result[first + y * (64 >> shift) + x] << (10 - bit_depth)) - scene(plane, x, y, 0));
    }
    return sum / (16 * 32 >> 2 * shift);
  };
  const int plane = GENERATE(0, 1, 2);
  CHECK(error(10, 0, plane) < 1.5);
  CHECK(error(10, 8, plane) < 2.6);  // The noise's own mean is 4.2.
  CHECK(error(10, 8, plane) < error(8, 8, plane));

  const auto ramp = [](int own, int x, int y, int /*frame*/) { return 100 * own + x + y; };
  const auto still = filtered_in_time(size, 10, 30, ramp);
  for (int i = 0; i < 64 * 48; ++i) REQUIRE(still[i] == ramp(0, i % 64, i / 64, 0));
}

TEST_CASE("the temporal filter keeps deep samples among their neighbours' at the coarsest QP") {
  const auto specks = [](int /*plane*/, int x, int y, int frame) {
    return frame != 0 && (x + y) % 8 == 0 ? 1023 : 400;
  };
  const auto [least, most] = std::ranges::minmax(filtered_in_time({32, 32}, 10, 51, specks));
  CHECK(least > 300);
  CHECK(most < 600);
}

TEST_CASE("start codes in a slice are escaped as in the headers") {
  const int length = GENERATE(1, 3, 16, 17, 8191, 8192, 8193, 20'000);
  CAPTURE(length);
  test::Random random(length);
  Bench bench;
  const std::size_t room = length + length / 2 + 32;
  gpu::h264::PictureJob job{};
  job.size = Geometry(16 * GENERATE(1, 40), 256);  // That gives one thread block, or several.
  job.out.rbsp_room = 1 << 20;
  job.out.totals = std::construct_at(bench.array<SliceTotals>(1));
  job.out.totals->bits = 8 * length;
  job.out.host_totals = bench.array<SliceTotals>(1);
  job.out.rbsp = bench.array<std::uint32_t>(room / 4);
  job.out.escaped = bench.array(room);
  job.out.packet = bench.array(room);
  job.out.slice_starts = bench.array<int>(1);
  job.out.slice_starts[0] = -8;  // No start code is among these bytes.
  job.out.packet_room = 16 * GENERATE(1, 2000);
  std::fill_n(job.out.packet, room, 7);
  Bytes rbsp(length);
  for (int i = 0; i < length; ++i) {
    rbsp[i] = std::max(random.between(-12, 5), 0);
    job.out.rbsp[i / 4] = (i % 4 == 0 ? 0 : job.out.rbsp[i / 4]) | rbsp[i] << (24 - i % 4 * 8);
  }
  bench.run(gpu::h264::escape_slices, job);
  Bytes expected;
  append_escaped(rbsp, expected);
  REQUIRE(job.out.host_totals->bytes == std::ssize(expected));
  if (job.out.host_totals->bytes > job.out.packet_room)
    expected.assign(room, 7);  // It must stay on the device.
  CHECK(std::ranges::equal(expected, std::span(job.out.packet, expected.size())));
}

TEST_CASE("the busy clock advances by the union of the spans since its last reading") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  test::Random random(seed);
  Bench bench;
  Timeline timeline{bench.ring()};
  constexpr int kLastReading = 300;
  std::array<bool, 2200> busy{};
  for (int i = 0; i < 1 + seed * seed * 3; ++i) {
    const int begin = random.between(1, 2000);
    const int end = begin + random.between(0, 100 / (1 + seed));
    timeline.ring[1 + i] = {begin, end, 0};
    std::fill(busy.begin() + begin, busy.begin() + end, true);
  }
  GpuClocks* clocks = std::construct_at(bench.array<GpuClocks>(1), GpuClocks{kLastReading, 7});
  auto* report = bench.array<Report>(1);
  publish(timeline, clocks, report, bench.stream.get());
  bench.wait();
  const std::int64_t own_span = clocks->elapsed_ns - timeline.ring[0].begin;  // It was running.
  CHECK(clocks->busy_ns == 7 + own_span + std::count(busy.begin() + kLastReading, busy.end(), true));
  CHECK(report->interval.begin.elapsed_ns == kLastReading);
  CHECK(report->interval.end.busy_ns == clocks->busy_ns);
  CHECK(report->done == 1);

  std::int64_t idle = 0;
  for (const Gap& gap : std::span(report->gaps).first(report->gap_count)) {
    idle += gap.end - gap.begin;
    REQUIRE(gap.end == timeline.ring[gap.next_span].begin);
    const auto last = std::min<std::int64_t>(gap.end, busy.size());
    REQUIRE(std::count(busy.begin() + gap.begin, busy.begin() + last, true) == 0);
  }
  CHECK(idle + clocks->busy_ns - 7 == clocks->elapsed_ns - kLastReading);
}

TEST_CASE("pinned and device frames, at any pitch, give the bytes of host frames") {
  const auto memory = GENERATE(Memory::pinned, Memory::device);
  constexpr int kPitch = 61;
  constexpr std::size_t kBytes = std::size_t{3} * 34 * kPitch;
  const auto video = test::make_video(test::Content::patchwork, 50, 34, 20, 1);
  const auto laid_out = [](std::uint8_t* at) {
    return MutablePicture{{{at, kPitch}, {at + kBytes / 3, kPitch}, {at + 2 * kBytes / 3, kPitch}}};
  };
  Bench bench;
  const auto device = bench.pools.device.take<std::uint8_t>(kBytes);  // Every frame overwrites the last.
  Encoder encoder(video.format, {});
  const auto encoded = test::run(encoder, video, [&](std::size_t i) {
    std::uint8_t* pinned = bench.array(kBytes);
    copy_picture(video.picture(i), laid_out(pinned), 50, 34);
    check(cudaMemcpyAsync(device.get(), pinned, kBytes, cudaMemcpyHostToDevice, bench.stream.get()),
          "run a test");
    return Frame{as_picture(laid_out(memory == Memory::device ? device.get() : pinned)), 0, memory,
                 bench.stream.get()};
  });
  bench.wait();
  CHECK((encoded.stream == test::encode(video, {}).stream));
}

TEST_CASE("a frame whose planes follow each other gives the bytes of a host frame") {
  const auto memory = GENERATE(Memory::pinned, Memory::device);
  const Geometry size(GENERATE(42, 176), GENERATE(96, 98));
  const int rows = GENERATE(0, 1) == 0 ? size.height : size.coded_height();
  const Settings settings{.preset = Preset::ultrafast, .denoise = size.width == 42 ? 3 : 0};
  const auto video = test::make_video(test::Content::patchwork, size.width, size.height, 2, 1);
  const auto laid_out = [&](std::uint8_t* at) {
    Yuv planes(at, size);
    planes.luma.height = rows;
    return view_of(planes);
  };
  Bench bench;
  const std::size_t bytes = size.coded_width() * rows * 3 / 2;
  const auto device = bench.pools.device.take<std::uint8_t>(bytes);
  Encoder encoder(video.format, settings);
  const auto encoded = test::run(encoder, video, [&](std::size_t i) {
    std::uint8_t* pinned = bench.array(bytes);
    copy_picture(video.picture(i), laid_out(pinned), size.width, size.height);
    check(cudaMemcpyAsync(device.get(), pinned, bytes, cudaMemcpyHostToDevice, bench.stream.get()),
          "run a test");
    return Frame{as_picture(laid_out(memory == Memory::device ? device.get() : pinned)), 0, memory,
                 bench.stream.get()};
  });
  bench.wait();
  CHECK((encoded.stream == test::encode(video, settings).stream));
}

TEST_CASE("streams give the same bytes together, and with the shallow rings of a busy GPU") {
  const auto video = test::make_video(test::Content::patchwork, 32, 32, 90, 1);
  const std::vector<Settings> kinds{{.preset = Preset::fast},
                                    {.preset = Preset::fast, .gop = 1},
                                    {.preset = Preset::fast, .gop = 2},
                                    {.preset = Preset::medium, .gop = 7},
                                    {.preset = Preset::fast, .gop = 5, .bframes = 0}};
  std::vector<Bytes> alone;
  alone.reserve(kinds.size());
  for (const Settings& settings : kinds) alone.push_back(test::encode(video, settings).stream);

  // No GPU has memory for so many streams, so the rings are the shallowest that there are.
  constexpr std::int64_t kLoad = 2'000'000'000;
  std::vector<std::future<test::Encoded>> together;
  together.reserve(kinds.size());
  for (const Settings& settings : kinds)
    together.push_back(std::async(std::launch::async, test::encode, video, settings));
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    CHECK((together[i].get().stream == alone[i]));
    const Rings rings(Geometry(32, 32), CodingTools(kinds[i]), kinds[i].preset, kLoad);
    CHECK((encode_with(rings, video, kinds[i]) == alone[i]));
  }
}

TEST_CASE("scratch memory is counted once, and stays for as long as a claim needs it") {
  constexpr std::size_t kBlock = 4 * Scratch::kAlignment;
  Pool pool(Pool::Kind::device);
  Scratch scratch(pool);
  std::optional<Scratch::Claim> first(std::in_place, scratch, kBlock, 2);
  std::byte* const a = scratch.take(kBlock);
  std::byte* const b = scratch.take(kBlock / 2);
  CHECK(b == a + kBlock);
  CHECK(scratch.take(kBlock) == nullptr);
  scratch.give_back(a);
  CHECK(scratch.take(kBlock) == a);
  scratch.give_back(a);

  const Scratch::Claim second(scratch, kBlock, 1);
  CHECK(first->held() + second.held() == pool.held());
  first.reset();
  CHECK(pool.held() == 3 * kBlock);  // One block of the first claim's chunk is still in use.
  scratch.give_back(b);
  CHECK(pool.held() == kBlock);
  CHECK(second.held() == kBlock);
}

TEST_CASE("a thousand small streams keep shallow rings") {
  const Geometry size(256, 256);
  const CodingTools tools(Settings{});
  const Rings last(size, tools, Preset::medium, 1000 * size.macroblocks());
  CHECK(last.coded == last.mini_gop);
  CHECK(Rings(size, tools).coded > 4 * last.coded);
}

TEST_CASE("a pool hands out again what came back") {
  Pool pool(Pool::Kind::device);
  auto first = pool.take<int>(100);
  const int* address = first.get();
  CHECK(pool.take<int>(100).get() != address);
  const auto second = pool.take<int>(100);
  first.reset();
  CHECK(pool.take<int>(100).get() == address);
}

}  // namespace
}  // namespace vpipe::gpu
