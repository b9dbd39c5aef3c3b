// Callbacks, flushes and timed waits.

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "tests/support/warnings.hpp"

namespace vpipe::test {
namespace {

using namespace std::chrono_literals;

Encoder open_on(bool cpu, const VideoFormat& format, const Settings& settings) {
  return {format, settings, cpu ? echo_codec(format) : nullptr};
}

TEST_CASE("a flush brings every packet so far, and the same bytes however soon the next frame follows") {
  const Video video = make_video(Content::drift, 32, 32, 20, 1);
  const auto flushed = [&](bool waits) {
    Encoded encoded;
    Encoder encoder(video.format, {});
    encoder.set_callback([&](const Packet& packet) { encoded.add(packet, video.format); });
    for (std::size_t i = 0; i < video.frames.size(); ++i) {
      encoder.submit({video.picture(i)});
      if (i % 7 != 4) continue;
      encoder.flush();
      if (!waits) continue;
      encoder.wait();
      CHECK(encoded.packets.size() == i + 1);
      CHECK(!encoder.drained());
    }
    encoder.finish();
    encoder.wait();
    CHECK(encoder.drained());
    return encoded;
  };
  const Encoded patient = flushed(true);
  CHECK(patient.packets.size() == video.frames.size());
  CHECK(std::ranges::count(patient.types(), 'I') == 1);
  CHECK((flushed(false).stream == patient.stream));
}

TEST_CASE("a callback that is stuck fills its own encoder, and no other") {
  const Video video = make_video(Content::drift, 32, 32, 16, 1);
  const Settings settings{.low_latency = true};
  std::promise<void> release;
  Encoded encoded;
  Encoder stuck(video.format, settings);
  stuck.set_callback([&, released = release.get_future().share()](const Packet& packet) {
    released.wait();
    encoded.add(packet, video.format);
  });
  std::size_t sent = 0;
  while (stuck.try_submit({video.picture(sent)})) ++sent;
  stuck.flush();
  CHECK(!stuck.wait_for_room(1ms));
  CHECK(!stuck.wait_for(1ms));
  const Bytes other = encode(video, settings).stream;
  release.set_value();
  for (; sent < video.frames.size(); ++sent) stuck.submit({video.picture(sent)});
  stuck.finish();
  stuck.wait();
  CHECK((encoded.stream == other));
}

TEST_CASE("a callback that throws fails its encoder with that") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  Encoder encoder = open_on(GENERATE(false, true), video.format, {.low_latency = true});
  encoder.set_callback([](const Packet&) { throw std::range_error("mine"); });
  CHECK(thrown<std::range_error>([&] {
          for (;;) encoder.submit({video.picture(0)});
        }) == "mine");
  CHECK(thrown<std::range_error>([&] { encoder.wait(); }) == "mine");
}

TEST_CASE("a callback may destroy its encoder, but not wait for it") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  std::optional<Encoder> encoder = open_on(GENERATE(false, true), video.format, {.low_latency = true});
  std::promise<void> submitted;
  std::string refusal;
  auto alive = std::make_shared<std::promise<void>>();  // It breaks when the callback is destroyed.
  const auto gone = alive->get_future();
  encoder->set_callback([&, kept = std::move(alive), ready = submitted.get_future().share()](const Packet&) {
    ready.wait();
    refusal += thrown<UsageError>([&] { encoder->wait(); });
    encoder.reset();
  });
  for (int i = 0; i < 5; ++i) encoder->submit({video.picture(0)});
  submitted.set_value();
  gone.wait();
  CHECK(refusal == "a callback cannot wait for itself");
}

TEST_CASE("a timed receive ends at its limit, or with a packet") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  Encoder encoder = open_on(GENERATE(false, true), video.format, {});
  CHECK(!encoder.receive_for(1ms));
  encoder.submit({video.picture(0)});
  CHECK(encoder.receive_for(std::chrono::microseconds::max()));
  CHECK(!encoder.drained());
  encoder.finish();
  CHECK(!encoder.receive_for(1h));
  CHECK(encoder.drained());
}

TEST_CASE("a thread that is left waiting for itself is told so") {
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  Warnings warnings;
  Encoder unfinished = open_on(true, video.format, {});
  Encoder undrained = open_on(true, video.format, {});
  const auto receives = std::async(std::launch::async, [&] {
    unfinished.submit({video.picture(0)});
    while (unfinished.receive()) continue;
  });
  const auto submits = std::async(std::launch::async, [&] {
    for (;;) undrained.submit({video.picture(0)});
  });
  const auto both = [&] {
    return warnings.count("call finish()") > 0 && warnings.count("use try_submit()") > 0;
  };
  for (int i = 0; i < 3000 && !both(); ++i) std::this_thread::sleep_for(10ms);
  CHECK(both());
  unfinished.cancel();
  undrained.cancel();
}

TEST_CASE("RGB in a stream that names no matrix is warned of, once") {
  const int matrix = GENERATE(1, 2);
  const Bytes pixels(16 * 16 * 3);
  Warnings warnings;
  Encoder encoder = open_on(true, {.width = 16, .height = 16, .color = {.matrix = matrix}}, {});
  for (int i = 0; i < 2; ++i)
    encoder.submit({.planes = {{{pixels.data(), 48}}}, .format = FrameFormat{PixelFormat::rgb, 16, 16}});
  CHECK(warnings.count("color.matrix") == matrix - 1);
}

TEST_CASE("calls out of order are refused by name") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  const auto ignore = [](const Packet&) {};
  Encoder encoder(video.format, {});
  CHECK(thrown<UsageError>([&] { encoder.wait(); }).starts_with("wait() is for an encoder with a callback"));
  CHECK(thrown<UsageError>([&] { encoder.set_callback({}); }) == "the callback is empty");
  encoder.set_callback(ignore);
  CHECK(thrown<UsageError>([&] { return encoder.receive(); }).starts_with("the encoder has a callback"));
  encoder.submit({video.picture(0)});
  CHECK(thrown<UsageError>([&] { encoder.set_callback(ignore); }).ends_with("before the first frame"));
  const Encoder taker = std::move(encoder);
  // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(thrown<UsageError>([&] { encoder.finish(); }) == "the encoder has been moved from");
}

TEST_CASE("in a forked child, an encoder throws and can be dropped") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  std::optional<Encoder> encoder(std::in_place, video.format, Settings{});
  encoder->submit({video.picture(0)});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const std::string used = thrown([&] { return encoder->receive(); });
    encoder.reset();
    _exit(used.find("fork") != std::string::npos && thrown([&] { return Encoder(video.format, {}); }) == used
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(encoder->receive());
}

}  // namespace
}  // namespace vpipe::test
