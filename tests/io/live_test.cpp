// The clock and the queue of live work, and feeds that come and go.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "io/live/packet_queue.hpp"
#include "io/mux/aac_track.hpp"
#include "io/mux/sound_source.hpp"
#include "io/publish/segment_audio.hpp"
#include "io/sync/live_clock.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/feed.hpp"

namespace vpipe::io {
namespace {

constexpr std::int64_t kInterval = 40 * kMillisecond;

TEST_CASE("whatever a source's clock does, times rise with ours and the tracks stay in sync") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  test::Random random(seed);
  LiveClock clock;
  clock.restart(kInterval);
  std::int64_t now = 1000 * kSecond;
  std::int64_t skew = 0;
  std::int64_t last_time = -1;
  const std::int64_t first = now;
  for (int spell = 0; spell < 20; ++spell) {
    const int event = spell == 0 ? 0 : random.between(0, 3);
    if (event >= 2) now += random.between(1, 90) * kSecond;  // Frames are lost.
    if (event == 3) clock.restart(kInterval);
    if (event % 2 == 1) skew += random.between(1, 1 << 20) * kSecond * (random.between(0, 1) * 2 - 1);
    const int leader = random.between(kVideo, kAudio);
    for (int i = 0; i < 50; ++i, now += kInterval) {
      const std::int64_t arrival = now + random.between(0, 30) * kMillisecond;
      const std::int64_t time = clock.place({leader, now + skew, arrival}).time;
      REQUIRE(clock.place({1 - leader, now + skew, arrival}).time == time);
      REQUIRE(time > std::exchange(last_time, time));
      REQUIRE(clock.capture_of(time) <= arrival);
      REQUIRE(clock.capture_of(time) > now - 100 * kMillisecond);
      REQUIRE(std::abs(time - (now - first)) <= (spell + 1) * 30 * kMillisecond);
    }
  }
}

TEST_CASE("the silence that ends a segment follows the last AAC frame, however few samples that has") {
  constexpr int kRate = 48'000;
  constexpr int kFrameSamples = 1024;
  constexpr std::int64_t kFrame = kFrameSamples * kSecond / kRate;
  const int rest = GENERATE(1, 16, 500, 1023, 1024);
  CAPTURE(rest);
  const SoundSource sound = sound_in_memory({std::vector<float>(4 * kFrameSamples + rest), 1, kRate});
  const auto encoder = open_aac_track(sound.track, sound.name);
  const auto parameters = own(avcodec_parameters_alloc());
  encoder->describe(*parameters);

  std::int64_t end = 0;
  SegmentAudio audio(parameters.get(), [&](const AVPacket& packet) {
    CHECK(std::abs(packet.dts - end) <= 1);  // Times are rounded to microseconds.
    CHECK(std::abs(packet.duration - kFrame) <= 1);
    end = packet.dts + packet.duration;
  });
  const auto push = [&](AVPacket& packet) { audio.push(packet); };
  for (const auto packet = own(av_packet_alloc()); sound.read(*packet); av_packet_unref(packet.get()))
    encoder->write(*packet, push);
  encoder->finish(push);
  audio.end_at(kSecond / 2);
  CHECK(end > kSecond / 2 - kFrame);
}

TEST_CASE("a burst after a stall keeps its timestamps and its capture times") {
  LiveClock clock;
  clock.restart(kInterval);
  for (std::int64_t time = 0; time < 6 * kSecond; time += kInterval) {
    const bool is_stalled = time > kSecond && time < 4 * kSecond;
    REQUIRE(clock.place({kVideo, time, 7 + (is_stalled ? 4 * kSecond : time)}).time == time);
    REQUIRE(clock.capture_of(time) == time + 7);
  }
}

TEST_CASE("what a queue gives always decodes, and what it drops is counted") {
  const int seed = GENERATE(range(0, 5));
  CAPTURE(seed);
  test::Random random(seed);
  PacketQueue queue(0);
  std::int64_t last = -1;
  int given = 0;
  int dropped = 0;
  const auto take = [&] {
    const auto packet = queue.pop(0);
    if (!packet) return false;
    REQUIRE((is_key(*packet) || (last >= 0 && packet->pts == last + 1)));
    last = packet->pts;
    return ++given > 0;
  };
  for (int i = 0; i < 500; ++i) {
    auto packet = own(av_packet_alloc());
    packet->pts = i;
    packet->flags = random.between(0, 4) == 0 ? AV_PKT_FLAG_KEY : 0;
    dropped += queue.push(std::move(packet));
    if (random.between(0, 9) == 0) dropped += queue.skip_to_key();
    if (random.between(0, 9) == 0) std::this_thread::sleep_for(std::chrono::microseconds(5));
    if (random.between(0, 3) > 0) take();
  }
  while (take()) {
  }
  CHECK(given + dropped == 500);
  CHECK(std::min(given, dropped) > 50);
}

TEST_CASE("feeds that start together get their key frames apart") {
  CHECK(!early_key_frame(0, {}));
  CHECK(!early_key_frame(1, {.low_latency = true, .intra_refresh = true}));
  std::array<int, 60> counts{};
  for (int number = 0; number < 120; ++number) ++counts.at(early_key_frame(number, {.gop = 60}).value_or(0));
  CHECK(std::ranges::max(counts) <= 3);
}

TEST_CASE("names stay text in the metrics") {
  const std::string text = prometheus_text({{.input = "a\"b\\c\nd \xe9 \xc3\xa9", .up = true}});
  CHECK(text.find("\nvpipe_up{stream=\"0\",input=\"a\\\"b\\\\c\\nd ? \xc3\xa9\"} 1\n") != std::string::npos);
}

TEST_CASE("feeds are added and removed while others run") {
  const auto clip =
      std::filesystem::temp_directory_path() / ("vpipe-feed-" + std::to_string(getpid()) + ".yuv");
  std::ofstream(clip) << std::string(std::size_t{384} * 6000, 'x');
  const auto camera = [&] {
    return FeedInput({.reading = {.input = clip, .raw_size = {16, 16}, .frame_rate = Rational{50, 1}},
                      .pace = Pace::realtime});
  };
  const auto await = [](const std::atomic<int>& count, int goal) {
    for (int naps = 0; count < goal && naps < 60'000; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    REQUIRE(count >= goal);
  };
  Station station({.device = Device::cpu});
  std::atomic<int> packets = 0;
  std::atomic<int> key_frames = 0;
  Feed stays(station, camera(),
             {.settings = {.low_latency = true, .gop = 10'000}, .on_packet = [&](const Packet& packet) {
                key_frames += packet.keyframe && packet.stats.capture_us ? 1 : 0;
                ++packets;
              }});
  for (int i = 0; i < 3; ++i) {
    std::atomic<int> own_packets = 0;
    const Feed goes(station, camera(), {.on_packet = [&](const Packet& /*packet*/) { ++own_packets; }});
    await(own_packets, i);
  }
  Feed fails(station, camera(), {.on_packet = [](const Packet& /*packet*/) { throw Error("no use"); }});
  REQUIRE(fails.wait_for(std::chrono::minutes(1)));
  CHECK(fails.status().error == "no use");
  Feed untimed(station, FeedInput({.reading = {.input = clip, .raw_size = {16, 16}}}), {.timestamp = true});
  REQUIRE(untimed.wait_for(std::chrono::minutes(1)));
  CHECK(untimed.status().error.value_or("").starts_with("`timestamp` draws"));
  await(packets, packets + 3);
  CHECK(key_frames == 1);
  stays.request_key_frame();
  await(key_frames, 2);
  CHECK(stays.status().up);
  stays.stop();
  REQUIRE(stays.wait_for(std::chrono::minutes(1)));
  const FeedStatus status = stays.status();
  CHECK(!status.error);
  CHECK(status.stats.totals.frames == packets);
  std::filesystem::remove(clip);
}

}  // namespace
}  // namespace vpipe::io
