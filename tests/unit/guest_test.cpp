// Beside an application's own CUDA work: its memory, its streams and its kernels.

#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <future>

#include "gpu/runtime/pool.hpp"
#include "tests/support/caller_kernels.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "tests/support/warnings.hpp"

namespace vpipe::test {
namespace {

/// A stream with memory, and a kernel on it that runs until it is let go.
class Caller {
 public:
  ~Caller() { release(); }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] bool is_held() const { return cudaStreamQuery(stream()) == cudaErrorNotReady; }

  /// It gives up at last, so that a test fails rather than hangs.
  void hold(double seconds = 40, int blocks = 1, int threads = 32) {
    gate_[0] = 0;
    launch_hold(gate_.get(), seconds, blocks, threads, stream());
  }

  void release() {
    std::atomic_ref<int>(gate_[0]).store(1);
    cudaStreamSynchronize(stream());
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    const std::size_t bytes = values.size() * sizeof(T);
    void* pinned =
        std::memcpy(buffers_.emplace_back(pools_.mapped.take<char>(bytes)).get(), values.data(), bytes);
    void* device = buffers_.emplace_back(pools_.device.take<char>(bytes)).get();
    copy(device, pinned, bytes);
    return static_cast<T*>(device);
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "run a test");
  }

 private:
  gpu::Pools pools_ = gpu::pools_of(0);
  gpu::CudaStream stream_ = gpu::make_stream();
  gpu::Buffer<int> gate_ = pools_.mapped.take<int>(1);
  std::vector<gpu::Buffer<char>> buffers_;
};

/// A picture of `video`'s bytes, or of as many floats.
Frame frame_at(const void* data, const Video& video, bool floats, cudaStream_t stream) {
  Frame frame{video.picture(0), 0, Memory::device, stream};
  const int size = floats ? 4 : 1;
  for (Plane& plane : frame.planes)
    plane = {static_cast<const std::uint8_t*>(data) + (plane.data - video.frames[0].data()) * size,
             plane.pitch * size};
  if (floats)
    frame.format = {.width = video.format.width,
                    .height = video.format.height,
                    .samples = SampleType::float32,
                    .range = {0, 255}};
  return frame;
}

TEST_CASE(
    "frames and QP maps filled behind a slow kernel, and then at once overwritten, give the synchronised "
    "bytes") {
  const bool floats = GENERATE(false, true);
  const Video video = make_video(Content::patchwork, 50, 34, 10, 1);
  std::vector<std::vector<float>> maps(10);
  for (int i = 0; i < 10; ++i) maps[i].assign(12, i % 3 * 5 - 5);
  Encoder synchronised(video.format, {});
  const Bytes expected = run_directed(synchronised, video, [&](std::size_t i) {
                           return Directions{.qp_offsets = maps[i]};
                         }).stream;

  Caller caller;
  std::vector<const void*> frames;
  std::vector<const float*> offsets;
  for (std::size_t i = 0; i < maps.size(); ++i) {
    const Bytes& frame = video.frames[i];
    frames.push_back(floats
                         ? static_cast<void*>(caller.upload(std::vector<float>(frame.begin(), frame.end())))
                         : caller.upload(frame));
    offsets.push_back(caller.upload(maps[i]));
  }
  const std::size_t bytes = video.frames[0].size() * (floats ? 4 : 1);
  std::uint8_t* picture = caller.upload(Bytes(bytes));
  float* map = caller.upload(std::vector<float>(12));
  Encoder encoder(video.format, {});
  caller.hold();
  for (std::size_t i = 0; i < maps.size(); ++i) {
    caller.copy(picture, frames[i], bytes);
    caller.copy(map, offsets[i], 12 * sizeof(float));
    encoder.submit(frame_at(picture, video, floats, caller.stream()),
                   {.qp_offsets = {map, 12}, .qp_memory = Memory::device});
    cudaMemsetAsync(picture, 0x7f, bytes, caller.stream());
    cudaMemsetAsync(map, 0x7f, 12 * sizeof(float), caller.stream());
  }
  encoder.finish();
  CHECK(!encoder.receive_for(std::chrono::milliseconds(20)));
  CHECK(caller.is_held());
  caller.release();
  Encoded encoded;
  while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
  CHECK((encoded.stream == expected));
}

TEST_CASE("waiting behind a caller's kernel is no fault, and others open, encode and close meanwhile") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  Caller caller;
  const Frame frame = frame_at(caller.upload(video.frames[0]), video, false, caller.stream());
  Encoder waiting(video.format, {.gpu_timeout_s = 0.05});
  std::optional<Encoder> dropped(std::in_place, video.format, Settings{});
  caller.hold();
  waiting.submit(frame);
  dropped->submit(frame);
  dropped.reset();
  // It would get the memory that the dropped one's copy has yet to write.
  const Video other = make_video(Content::patchwork, 32, 32, 3, 2);
  Encoder successor(other.format, {});
  for (int seed = 0; seed < 4; ++seed) {
    Random random(seed);
    CHECK(encode(make_video(Content::fade, 38 + 16 * seed, 22, 4, seed), random_settings(random))
              .packets.size() == 4);
  }
  CHECK(!waiting.receive_for(std::chrono::milliseconds(200)));
  CHECK(caller.is_held());
  const Bytes bytes = run(successor, other, [&](std::size_t i) {
                        if (i == 1) caller.release();
                        return Frame{other.picture(i)};
                      }).stream;
  CHECK((bytes == encode(other, {}).stream));
  CHECK(waiting.receive_for(std::chrono::minutes(1)));
}

TEST_CASE("the application's capture of a CUDA graph outlives whole encodes, and takes no frame") {
  const Video video = make_video(Content::patchwork, 82, 50, 12, 3);
  const Bytes alone = encode(video, {}).stream;
  Caller producer;
  std::vector<const void*> frames;
  for (const Bytes& frame : video.frames) frames.push_back(producer.upload(frame));
  producer.release();
  const gpu::CudaStream captured = gpu::make_stream();
  const auto capture = [&](const auto& work) {
    REQUIRE(cudaStreamBeginCapture(captured.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
    const std::string failure = thrown(work);
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(captured.get(), &graph);
    if (graph != nullptr) cudaGraphDestroy(graph);
    cudaGetLastError();
    CHECK(failure == "none");
    return status;
  };
  CHECK(capture([&] { cudaStreamQuery(producer.stream()); }) == cudaErrorStreamCaptureInvalidated);
  CHECK(capture([&] {
          Encoder encoder(video.format, {});
          CHECK(thrown<UsageError>([&] {
                  encoder.submit(frame_at(frames[0], video, false, captured.get()));
                }).starts_with("the frame's stream is being captured"));
          const auto on_device = [&](std::size_t i) {
            return frame_at(frames[i], video, false, producer.stream());
          };
          CHECK((run(encoder, video, on_device).stream == alone));
          // No earlier encoder has left memory of this size.
          CHECK(encode(make_video(Content::fade, 210, 118, 4, 1), {.qp = 0}).packets.size() == 4);
        }) == cudaSuccess);
}

// Too slow for every run, and the emulator has no GPU to fill.
TEST_CASE("a caller's kernel that fills the GPU for over 30 seconds is no fault", "[.crowded]") {
  const Video video = make_video(Content::drift, 64, 64, 8, 1);
  const Bytes alone = encode(video, {}).stream;
  Caller caller;
  caller.hold(0.5, 64 * 2 * 132, 1024);  // On an H100, 64 waves of half a second.
  CHECK((encode(video, {}).stream == alone));
}

TEST_CASE("a wrong pointer is refused by name") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  Caller caller;
  Encoder encoder(video.format, {});
  const auto refusal = [&](const Frame& frame) { return thrown<UsageError>([&] { encoder.submit(frame); }); };
  CHECK(refusal({video.picture(0), 0, Memory::device})
            .starts_with("plane 0 of the frame is not in device memory"));
  Frame frame = frame_at(caller.upload(video.frames[0]), video, false, caller.stream());
  frame.planes[1].pitch = std::ptrdiff_t{1} << 36;
  CHECK(refusal(frame).starts_with("plane 1 of the frame runs past the end"));

  constexpr std::size_t kPage = 1 << 16;
  auto* pages =
      static_cast<std::uint8_t*>(mmap(nullptr, 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages, kPage, PROT_READ);
  frame = {video.picture(0)};
  frame.planes[2].data = pages + kPage;
  CHECK(refusal(frame).starts_with("plane 2 of the frame is not in host memory"));
  frame.planes[2].data -= 100;
  CHECK(refusal(frame).starts_with("plane 2 of the frame runs past the end"));
  munmap(pages, 2 * kPage);
  encoder.submit({video.picture(0)});
  CHECK(encoder.receive());
}

/// `value` has at most 8 significant bits, so every type holds it exactly.
void store(float value, SampleType samples, std::uint8_t* to) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const int exponent = std::isfinite(value) ? std::max(static_cast<int>(bits >> 23 & 255) - 112, 0) : 31;
  const std::uint32_t half = (bits >> 16 & 0x8000) | exponent << 10 | (bits >> 13 & 0x3ff);
  const std::uint32_t word = samples == SampleType::float32   ? bits
                             : samples == SampleType::float16 ? half
                                                              : bits >> 16;
  if (samples == SampleType::integer)
    *to = static_cast<std::uint8_t>(value);
  else
    std::memcpy(to, &word, samples == SampleType::float32 ? 4 : 2);
}

/// Random RGB with its three axes in any order, direction and spacing; and the 8-bit picture that it stands
/// for.
struct Tensor {
  Tensor(Random& random, int width, int height, SampleType samples) : rgb(std::size_t{3} * width * height) {
    const bool floats = samples != SampleType::integer;
    const std::array sizes{3, height, width};
    std::ptrdiff_t span = !floats ? 1 : samples == SampleType::float32 ? 4 : 2;
    for (int i = 0, axis = random.between(0, 2), turn = random.between(1, 2); i < 3;
         ++i, axis = (axis + turn) % 3) {
      steps[axis] = span * random.between(1, 2);
      span = steps[axis] * sizes[axis];
      if (random.between(0, 3) != 0) continue;
      origin += span - steps[axis];
      steps[axis] *= -1;
    }
    bytes.resize(span);
    format = {.pixels = PixelFormat::rgb_planar,
              .width = width,
              .height = height,
              .samples = samples,
              .range = {-1, 127.0F / 128},
              .sample_step = steps[2]};
    for (int i = 0; i < std::ssize(rgb); ++i) {
      constexpr std::array kStrays{NAN, -INFINITY, -2.0F, INFINITY, 8.0F};
      const int stray = floats ? random.between(0, 99) : 99;
      rgb[i] = stray < 3 ? 0 : stray < 5 ? 255 : random.between(0, 255);
      clipped += stray < 5 ? 1 : 0;
      const float value = stray < 5 ? kStrays[stray] : floats ? rgb[i] / 128.0F - 1 : rgb[i];
      store(value, samples,
            &bytes[origin + i % 3 * steps[0] + i / 3 / width * steps[1] + i / 3 % width * steps[2]]);
    }
  }

  [[nodiscard]] Picture planes(const std::uint8_t* data) const {
    return {{{data + origin, steps[1]},
             {data + origin + steps[0], steps[1]},
             {data + origin + 2 * steps[0], steps[1]}}};
  }

  Bytes rgb;
  Bytes bytes;
  std::array<std::ptrdiff_t, 3> steps{};
  std::ptrdiff_t origin = 0;
  FrameFormat format;
  int clipped = 0;
};

TEST_CASE("a tensor of any type and strides gives the picture of its 8-bit rounding") {
  const int seed = GENERATE(range(0, 36));
  CAPTURE(seed);
  Random random(seed);
  const auto samples = static_cast<SampleType>(seed % 4);
  const bool cpu = seed % 3 == 0;
  const bool device = seed % 3 == 1;
  const Tensor tensor(random, random.between(1, 70), random.between(1, 40), samples);
  const VideoFormat video{(tensor.format.width + 1) / 2 * 2, (tensor.format.height + 1) / 2 * 2};
  const auto encoded = [&](const Frame& frame) {
    Encoder encoder(video, {.low_latency = true, .qp = 0, .reconstruction = true},
                    cpu ? echo_codec(video) : nullptr);
    return run(encoder, {video, {{}}}, [&](std::size_t) { return frame; });
  };
  Caller caller;
  const Encoded given = encoded({tensor.planes(device ? caller.upload(tensor.bytes) : tensor.bytes.data()), 0,
                                 device ? Memory::device : Memory::host, caller.stream(), tensor.format});
  const Encoded plain =
      encoded({.planes = {{{tensor.rgb.data(), 3 * tensor.format.width}}},
               .format = FrameFormat{PixelFormat::rgb, tensor.format.width, tensor.format.height}});
  CHECK((given.reconstructions == plain.reconstructions));
  const auto share =
      samples == SampleType::integer ? std::nullopt : std::optional(1.0 * tensor.clipped / tensor.rgb.size());
  CHECK((given.packets[0].stats.clipped == share));
}

TEST_CASE("tensors that are read in place give the bytes of host frames, and wait for no CUDA stream") {
  const int seed = GENERATE(range(0, 6));
  CAPTURE(seed);
  Random random(seed);
  const int width = random.between(1, 150);
  const int height = random.between(1, 90);
  Video video{{(width + 1) / 2 * 2, (height + 1) / 2 * 2}, std::vector<Bytes>(10)};
  Caller caller;
  std::vector<Tensor> tensors;
  std::vector<Frame> on_host;
  std::vector<Frame> on_device;
  tensors.reserve(video.frames.size());
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    const Tensor& tensor = tensors.emplace_back(random, width, height, static_cast<SampleType>(i % 4));
    Frame frame{.planes = tensor.planes(tensor.bytes.data()), .format = tensor.format};
    if (i == 5) frame.format->color = {.transfer = 16, .matrix = 0};
    if (i == 8)
      frame = {.planes = {{{tensor.rgb.data(), 3 * width}}},
               .format = FrameFormat{PixelFormat::rgb, width, height}};
    on_host.push_back(frame);
    frame.planes = i == 8 ? Picture{{{caller.upload(tensor.rgb), 3 * width}}}
                          : tensor.planes(caller.upload(tensor.bytes));
    frame.memory = Memory::device;
    frame.cuda_stream = caller.stream();
    on_device.push_back(i == 3 ? on_host.back() : frame);
  }
  const Settings settings{.preset = Preset::ultrafast, .qp = 0, .gop = 1};
  Encoder copying(video.format, settings);
  const Encoded expected = run(copying, video, [&](std::size_t i) { return on_host[i]; });

  caller.release();
  caller.hold();
  Encoder encoder(video.format, settings);
  for (const Frame& frame : on_device) encoder.submit(frame, {.in_place = true});
  encoder.finish();
  Encoded encoded;
  while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
  CHECK(caller.is_held());
  CHECK((encoded.stream == expected.stream));
  for (std::size_t i = 0; i < on_host.size(); ++i)
    CHECK(encoded.packets[i].stats.clipped == expected.packets[i].stats.clipped);
}

TEST_CASE("a plain picture can be read in place") {
  const Video video = make_video(Content::patchwork, 50, 34, 1, 1);
  Caller caller;
  const Frame frame = frame_at(caller.upload(video.frames[0]), video, false, caller.stream());
  caller.release();
  Encoder encoder(video.format, {});
  encoder.submit(frame, {.in_place = true});
  const auto data = encoder.receive().value().data;
  CHECK((Bytes(data.begin(), data.end()) == encode(video, {}).stream));
}

TEST_CASE("a tensor of HDR keeps 16 bits, on the device as on the host") {
  Random random(GENERATE(range(0, 6)));
  const auto samples = static_cast<SampleType>(random.between(1, 3));
  const Tensor tensor(random, random.between(1, 70), random.between(1, 40), samples);
  const VideoFormat video{(tensor.format.width + 1) / 2 * 2, (tensor.format.height + 1) / 2 * 2};
  FrameFormat format = tensor.format;
  format.color = {.transfer = 16, .matrix = 0};
  const auto encoded = [&](const Frame& frame) {
    Encoder encoder(video, {.low_latency = true, .qp = 0});
    return run(encoder, {video, {{}}}, [&](std::size_t) { return frame; }).stream;
  };
  Caller caller;
  CHECK((encoded({tensor.planes(caller.upload(tensor.bytes)), 0, Memory::device, caller.stream(), format}) ==
         encoded({.planes = tensor.planes(tensor.bytes.data()), .format = format})));
}

TEST_CASE(
    "floats stand in for the bytes of packed formats too, NaN is black, and heavy clipping warns once") {
  const auto [pixels, bytes] = GENERATE(
      table<PixelFormat, int>({{PixelFormat::nv12, 1}, {PixelFormat::yuyv, 2}, {PixelFormat::bgra, 4}}));
  Random random(bytes);
  Bytes codes(std::size_t{16} * 16 * 4);
  for (std::uint8_t& code : codes) code = random.between(0, 255);
  std::vector<float> values(codes.size());
  std::ranges::transform(codes, values.begin(), [](int code) { return code / 255.0F; });
  const auto frame_of = [pixels = pixels, bytes = bytes](const void* data, int size) {
    const Plane plane{static_cast<const std::uint8_t*>(data), 16 * bytes * size};
    return Frame{.planes = {plane, plane},
                 .format = FrameFormat{.pixels = pixels,
                                       .width = 16,
                                       .height = 16,
                                       .samples = size == 4 ? SampleType::float32 : SampleType::integer}};
  };
  Warnings warnings;
  const std::vector<float> nans(codes.size(), NAN);
  const std::array frames{frame_of(codes.data(), 1), frame_of(values.data(), 4), frame_of(nans.data(), 4)};
  const Video video{{16, 16}, std::vector<Bytes>(4)};
  Encoder encoder(video.format, {.reconstruction = true}, echo_codec(video.format));
  const auto pictures =
      run(encoder, video, [&](std::size_t i) { return frames[std::min<int>(i, 2)]; }).reconstructions;
  CHECK((pictures[1] == pictures[0]));
  CHECK(std::ranges::count(pictures[2], 16) == 256);
  CHECK(std::ranges::count(pictures[2], 128) == 128);
  CHECK(warnings.count("of the samples") == 1);
  CHECK(warnings.count("100% of the samples of frame 2") == 1);
}

void invert(const StageBatch& batch) {
  for (const StageFrame& frame : batch.frames) {
    const MutablePlane luma = frame.picture[0];
    if (batch.memory == Memory::device)
      launch_invert(luma, batch.width, batch.height, static_cast<cudaStream_t>(batch.cuda_stream));
    for (int i = 0; batch.memory != Memory::device && i < batch.width * batch.height; ++i)
      luma.row(i / batch.width)[i % batch.width] ^= 0xff;
  }
}

TEST_CASE("a custom stage gets every frame in order and is timed; one that throws fails only its stream") {
  const bool cpu = GENERATE(false, true);
  const Video video = make_video(Content::drift, 50, 34, 14, 1);
  Video negative = video;
  for (Bytes& frame : negative.frames)
    std::for_each_n(frame.begin(), 50 * 34, [](std::uint8_t& luma) { luma ^= 0xff; });
  const auto staged = [&](const Video& input, const std::vector<CustomStage>& stages) {
    Encoder encoder(input.format, {.reconstruction = true}, cpu ? echo_codec(input.format) : nullptr);
    for (const CustomStage& stage : stages) encoder.add_stage(stage);
    return run(encoder, input, [&](std::size_t i) {
      return Frame{input.picture(i), 0, cpu ? Memory::pinned : Memory::host};
    });
  };
  auto failing = std::async(std::launch::async, [&] {
    return thrown([&] {
      staged(video, {{"fussy", [](const StageBatch& batch) {
                        if (batch.frames.back().frame > 5) throw std::runtime_error("no");
                      }}});
    });
  });
  std::vector<std::int64_t> seen;
  const auto count = [&](const StageBatch& batch) {
    for (const StageFrame& frame : batch.frames) seen.push_back(frame.frame);
  };
  const Encoded encoded = staged(video, {{"count", count}, {"invert", invert}});
  CHECK(failing.get() == "the stage fussy failed: no");
  CHECK((seen.size() == 14 && std::ranges::is_sorted(seen) && seen.back() == 13));
  CHECK((encoded.reconstructions == staged(negative, {}).reconstructions));
  CHECK(video.frames[0][0] == (negative.frames[0][0] ^ 0xff));
  for (const Packet& packet : encoded.packets) {
    CHECK(packet.stats.stages.custom_us[1].value() > 0);
    CHECK(!packet.stats.stages.custom_us[2]);
  }
  CHECK(thrown<UsageError>([&] { staged(video, {{"a,b", invert}}); }).starts_with("a stage's name is"));
}

}  // namespace
}  // namespace vpipe::test
