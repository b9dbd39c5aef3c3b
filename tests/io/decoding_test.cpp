// Decoding GOPs side by side. The CPU's decoder stands in for NVDEC, so that it needs no GPU.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "io/decode/parallel_decoder.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/libavcodec.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {
namespace {

using Frames = std::vector<std::pair<std::int64_t, test::Bytes>>;

struct TemporaryVideo {
  std::string path;

  explicit TemporaryVideo(const std::string& extension)
      : path(std::filesystem::temp_directory_path() /
             ("vpipe-test-" + std::to_string(getpid()) + extension)) {}
  TemporaryVideo(const TemporaryVideo&) = delete;
  TemporaryVideo& operator=(const TemporaryVideo&) = delete;
  ~TemporaryVideo() { std::remove(path.c_str()); }

  void write(int frames, const Settings& settings) const {
    capture_ffmpeg_log();
    const test::Video video = test::make_video(test::Content::drift, 32, 32, frames, settings.gop);
    Encoder encoder(video.format, settings, open_codec("auto", video.format, settings));
    Writer writer(path);
    writer.begin(video.format);
    for (int i = 0; i < frames; ++i) {
      while (!encoder.try_submit({video.picture(i), i * kPtsPerSecond / 25})) {
        if (const auto packet = encoder.try_receive()) writer.write(*packet);
      }
    }
    encoder.finish();
    while (const auto packet = encoder.receive()) writer.write(*packet);
    writer.publish();
  }

  [[nodiscard]] std::string bytes() const {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
};

/// Gives up at its `failing_packet`, counted from 0; never, if that is negative.
class FailingDecoder final : public Decoder {
 public:
  FailingDecoder(const CodedVideo& video, int failing_packet) : Decoder(video, 1), left_(failing_packet) {}

  void send(const AVPacket& packet) override {
    if (left_-- == 0) throw Error("the test's decoder fails");
    Decoder::send(packet);
  }

 private:
  int left_;
};

struct Decoded {
  Frames frames;
  std::int64_t helped;
  std::int64_t errors;
};

Decoded decode(const std::string& path, const std::function<DecoderPlan(const CodedVideo&)>& plan) {
  std::atomic<bool> stopping = false;
  Demuxer demuxer({.input = path}, stopping);
  const CodedVideo video{path, copy_of(*demuxer.stream().codecpar), demuxer.stream().time_base};
  ParallelDecoder decoder(demuxer, video, plan(video));
  Frames frames;
  for (const auto frame = own(av_frame_alloc()); decoder.decode(*frame);) {
    frames.emplace_back(demuxer.has_timestamps() ? frame->best_effort_timestamp : 0,
                        test::packed(picture_of(*frame), 32, 32));
  }
  return {frames, decoder.frames_off_the_cpu(), decoder.errors()};
}

Frames decode_alone(const std::string& path) {
  return decode(path, [](const CodedVideo& /*video*/) { return DecoderPlan(); }).frames;
}

Decoded decode_with(const std::string& path, WorkerPlan workers, int failing_packet = -1) {
  return decode(path, [&](const CodedVideo& video) {
    workers.open = [&] { return std::make_shared<FailingDecoder>(video, failing_packet); };
    return DecoderPlan{.plan_workers = [&] { return workers; }};
  });
}

TEST_CASE("workers give the frames and timestamps of one decoder, even if they fail on the way") {
  const int seed = GENERATE(range(0, 16));
  CAPTURE(seed);
  test::Random random(seed);
  const TemporaryVideo file(std::array{".mp4", ".ts", ".mkv", ".h264"}[seed % 4]);
  const int frames = random.between(400, 600);
  file.write(frames, {.preset = Preset::fast, .gop = random.between(1, 80)});
  const Frames expected = decode_alone(file.path);
  REQUIRE(std::ssize(expected) == frames);

  const WorkerPlan workers{.decoders = random.between(1, 4),
                           .frames = random.between(130, 500),
                           .lead = random.between(0, 2) * 0.5};
  const Decoded shared = decode_with(file.path, workers);
  CHECK((shared.frames == expected));
  CHECK(shared.helped >= 48);
  const Decoded failing = decode_with(file.path, workers, random.between(0, 60));
  CHECK((failing.frames == expected));
  CHECK(shared.errors + failing.errors == 0);
  CHECK(decode_with(file.path, {.decoders = 2, .frames = 47 - 47 * (seed % 2)}).helped < 48);
}

TEST_CASE("no worker takes pictures whose parameter sets it would not have") {
  const TemporaryVideo file(".h264");
  file.write(30, {.qp = 20, .gop = 10});
  const std::string first = file.bytes();
  file.write(400, {.profile = Profile::baseline, .qp = 35, .gop = 50});
  const std::string second = file.bytes();
  std::ofstream(file.path, std::ios::binary) << first << second;
  const Decoded shared = decode_with(file.path, {.decoders = 2, .frames = 500, .lead = 0});
  CHECK((shared.frames == decode_alone(file.path)));
  CHECK(shared.helped == 0);
}

TEST_CASE("a main decoder that cannot start gives way to the CPU, and no frame is lost") {
  const TemporaryVideo file(".mp4");
  file.write(20, {});
  const int failing_packet = GENERATE(0, 1, -1);
  const Decoded decoded = decode(file.path, [&](const CodedVideo& video) {
    return DecoderPlan{.hardware = std::make_shared<FailingDecoder>(video, failing_packet)};
  });
  CHECK((decoded.frames == decode_alone(file.path)));
  CHECK(decoded.helped == (failing_packet < 0 ? 20 : 0));
}

}  // namespace
}  // namespace vpipe::io
