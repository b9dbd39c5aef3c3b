// The video's timeline, and the tracks that follow it.

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/extras/packet_spool.hpp"
#include "io/extras/track_clock.hpp"
#include "io/read/timeline.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"

namespace vpipe::io {
namespace {

using Timestamps = std::vector<std::optional<double>>;

constexpr double kPeriod = 40'000;
constexpr TimelineShape kShape{.period = kPeriod, .tick = 1, .longest_gap = 10e6};

std::vector<VideoProgress> place_all(const Timestamps& timestamps) {
  Timeline timeline(kShape);
  std::vector<VideoProgress> placed;
  for (std::size_t i = 0; i < timestamps.size(); ++i) {
    const bool earlier_follows = i + 1 < timestamps.size() && timestamps[i + 1] < timestamps[i];
    const std::int64_t time =
        timeline.place(timestamps[i], {earlier_follows ? timestamps[i + 1] : std::nullopt, false});
    placed.push_back({static_cast<std::int64_t>(i), time, timeline.offset()});
  }
  return placed;
}

TEST_CASE("timestamps that rise are kept, and any others still give times that rise") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  test::Random random(seed);
  Timestamps rising{random.between(-5'000'000, 5'000'000)};
  Timestamps wild;
  while (rising.size() < 100) {
    rising.emplace_back(*rising.back() + random.between(100, random.between(0, 5) == 0 ? 9'000'000 : 80'000));
    const int spread = 1 << random.between(0, 28);
    wild.push_back(random.between(0, 5) == 0 ? std::nullopt
                                             : std::optional<double>(random.between(-spread, spread)));
  }
  for (const VideoProgress& frame : place_all(rising))
    REQUIRE(frame.time == *rising[frame.position] - *rising[0]);
  const auto placed = place_all(wild);
  CHECK(placed[0].time == 0);
  CHECK(std::ranges::adjacent_find(placed, std::ranges::greater_equal(), &VideoProgress::time) ==
        placed.end());
}

TEST_CASE("after any mishap of the timestamps, frames return to their true times") {
  const int seed = GENERATE(range(0, 100));
  CAPTURE(seed);
  test::Random random(seed);
  Timestamps timestamps;
  for (int i = 0; i < 200; ++i) timestamps.emplace_back(i * kPeriod);
  for (int start = 10; start < 180; start += 30) {
    const int kind = random.between(0, 4);
    const double shift = random.between(1, 500) * kPeriod;
    for (int i = start, end = start + random.between(1, 8); i < end; ++i) {
      if (kind == 0) timestamps[i].reset();
      if (kind == 1) timestamps[i] = timestamps[start - 1];
      if (kind == 2) timestamps[i] = (i - i % 2) * kPeriod;
      if (kind == 3) *timestamps[i] -= shift;
      if (kind == 4 && i == start) *timestamps[i] += shift + 5 * kPeriod;
    }
  }
  const auto placed = place_all(timestamps);
  for (int i = 35; i < 200; i += 30) REQUIRE(placed[i].time == i * kPeriod);
}

TEST_CASE("garbage timestamps next to lost frames leave the gap where it was") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  test::Random random(seed);
  Timestamps timestamps;
  for (int i = 0; i < 100; ++i) {
    if (i % 20 < 15) timestamps.emplace_back(i * kPeriod);
    for (int n = i % 20 == 15 ? random.between(1, 2) : 0; n > 0; --n) {
      timestamps.emplace_back(random.between(60, 9000) * (random.between(0, 1) == 0 ? 1e6 : -1e6));
    }
  }
  timestamps.emplace_back(100 * kPeriod);
  CHECK(place_all(timestamps).back().time == 100 * kPeriod);
}

TEST_CASE("audio stays with the video through splices, however the two are interleaved") {
  const int seed = GENERATE(range(0, 100));
  CAPTURE(seed);
  test::Random random(seed);
  constexpr double kPacket = 20'000;
  struct Sound {
    TrackClock::Stamp stamp;
    double true_time;
  };
  Timestamps video;
  std::vector<Sound> audio;
  const int skew = random.between(-12, 12);
  for (int part = 0; part < 6; ++part) {
    const double clock = random.between(0, 1) == 0 ? 0 : part * 100e6;
    const auto first = std::ssize(video);
    const int frames = random.between(30, 300);
    for (int i = 0; i < frames; ++i) video.emplace_back(clock + i * kPeriod);
    for (int i = 0, count = 2 * frames + random.between(-20, 20); i < count; ++i) {
      const std::int64_t position =
          std::max(first + std::min(i / 2, frames) + skew, audio.empty() ? 0 : audio.back().stamp.position);
      audio.push_back({{clock + i * kPacket, kPacket, position}, first * kPeriod + i * kPacket});
    }
  }

  TrackClock clock({.is_audio = true, .tick = 1, .longest_gap = kShape.longest_gap});
  std::size_t taken = 0;
  double end = 0;
  const auto take = [&](const VideoProgress& progress, double until) {
    for (double time = 0; taken < audio.size(); ++taken) {
      const auto verdict = clock.place(audio[taken].stamp, progress, until, false, time);
      if (verdict == TrackClock::Verdict::wait) return;
      REQUIRE((verdict == TrackClock::Verdict::drop) == (audio[taken].true_time < end));
      if (verdict == TrackClock::Verdict::drop) continue;
      REQUIRE(time == audio[taken].true_time);
      end = time + kPacket;
    }
  };
  VideoProgress progress;
  for (const VideoProgress& frame : place_all(video)) {
    if (frame.offset != progress.offset) clock.follow_jump(frame);
    take(progress = frame, static_cast<double>(frame.time));
  }
  progress.position = INT64_MAX;
  take(progress, INFINITY);
  CHECK(taken == audio.size());
}

TEST_CASE("a spool gives its packets back whole and in order, from memory or from its file") {
  const int seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  test::Random random(seed);
  PacketSpool spool(3000);
  int popped = 0;
  const auto pop = [&] {
    REQUIRE(spool.peek(0) != nullptr);
    if (const auto* later = spool.peek(20)) REQUIRE(later->position == popped + 20);
    const auto [packet, position] = spool.pop();
    REQUIRE((position == popped && packet->pts == -popped && packet->duration == 2 * popped));
    REQUIRE(std::ranges::count(bytes_of(*packet), popped % 256) == 1 + popped);
    const std::uint8_t* side_data = av_packet_get_side_data(packet.get(), AV_PKT_DATA_SKIP_SAMPLES, nullptr);
    REQUIRE((side_data != nullptr ? *side_data : 0) == popped++ % 3);
  };
  for (int pushed = 0; pushed < 500; ++pushed) {
    auto packet = own(av_packet_alloc());
    av_new_packet(packet.get(), 1 + pushed);
    std::fill_n(packet->data, packet->size, pushed % 256);
    packet->pts = -pushed;
    packet->duration = 2 * pushed;
    if (pushed % 3 != 0) *av_packet_new_side_data(packet.get(), AV_PKT_DATA_SKIP_SAMPLES, 1) = pushed % 3;
    spool.push({std::move(packet), pushed});
    for (int count = random.between(0, 30) == 0 ? random.between(0, 70) : 0; count > 0 && popped <= pushed;
         --count)
      pop();
  }
  while (popped < 500) pop();
  CHECK(spool.peek(0) == nullptr);
}

}  // namespace
}  // namespace vpipe::io
