// Sinks and added audio, from C++. The Python module's tests have FFmpeg judge what they write.

#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/warnings.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {
namespace {

constexpr VideoFormat kTinyVideo{.width = 16, .height = 16};

Sink sink_into(std::string& bytes, bool streamed) {
  return {[&bytes](std::span<const std::uint8_t> more) { bytes.append(more.begin(), more.end()); }, streamed};
}

void write_grey_frames(Writer& writer, std::int64_t period = kPtsPerSecond / 25) {
  Encoder encoder = choose_engine({.device = Device::cpu}).open(kTinyVideo, {.gop = 2});
  const std::vector<std::uint8_t> row(16, 128);
  const FrameFormat repeated{.pixels = PixelFormat::grey, .width = 16, .height = 1};
  for (int i = 0; i < 8; ++i) encoder.submit({{{{row.data(), 16}}}, i * period, {}, {}, repeated});
  encoder.finish();
  writer.begin(kTinyVideo);
  while (const auto packet = encoder.receive()) writer.write(*packet);
}

TEST_CASE("the statistics end with the capture time, where there is one") {
  std::string text;
  OutputFile file(sink_into(text, true));
  StatsWriter writer(file);
  CHECK(text.ends_with(",wait_output_us,capture_us\n"));
  writer.write(0, {});
  CHECK(text.ends_with(",\n"));
  writer.write(0, {.stats = {.capture_us = 5'000'000'001}});
  CHECK(text.ends_with(",5000000001\n"));
}

}  // namespace

TEST_CASE("a sink gets a whole MP4 when it is published, or else fragments as they are made") {
  const bool streamed = GENERATE(false, true);
  std::string bytes;
  Writer writer(sink_into(bytes, streamed));
  writer.add_audio(Samples{std::vector<float>(8000), 2, 8000});
  write_grey_frames(writer);
  CHECK(bytes.empty() != streamed);
  const std::int64_t size = writer.close();
  writer.publish();
  writer.publish();
  CHECK(std::ssize(bytes) == size);
  CHECK(bytes.find("mp4a") < bytes.find("mdat"));
  CHECK((bytes.find("moof") != std::string::npos) == streamed);
}

TEST_CASE("packets may be timed in any unit, and one that is likely wrong is warned of") {
  const auto file = [](std::int64_t period, const WriterOptions& options) {
    std::string bytes;
    Writer writer(sink_into(bytes, false), options);
    write_grey_frames(writer, period);
    writer.publish();
    return bytes;
  };
  test::Warnings warnings;
  const std::string expected = file(kPtsPerSecond / 25, {});
  CHECK((file(1, {.time_base = {1, 25}}) == expected));
  CHECK((file(3600, {.time_base = {1, 90'000}}) == expected));
  CHECK(warnings.count("time_base") == 0);
  file(3600, {});
  CHECK(warnings.count("time_base") == 1);
}

TEST_CASE("a writer refuses a sink or audio that it cannot use") {
  CHECK_THROWS_AS(Writer(Sink()), UsageError);
  std::string bytes;
  Writer writer(sink_into(bytes, false), {.format = "flv"});
  CHECK_THROWS_AS(writer.add_audio(Samples{{0, 0, 0}, 2, 8000}), UsageError);
  CHECK_THROWS_AS(writer.add_audio(Samples{{}, 1, 8000}), UsageError);
  writer.add_audio(Samples{{0}, 1, 8000});
  CHECK_THROWS_AS(writer.add_audio(Samples{{0}, 1, 8000}), UsageError);

  Writer begun(sink_into(bytes, false));
  begun.begin(kTinyVideo);
  CHECK_THROWS_AS(begun.add_audio(Samples{{0}, 1, 8000}), UsageError);
}

}  // namespace vpipe::io
