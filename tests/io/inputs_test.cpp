// Film's cadences, the captions of dropped frames, the order of stills, and typed values.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "io/read/carried_sei.hpp"
#include "io/read/pulldown.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/stills.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {
namespace {

using Stamps = std::vector<Pulldown::Stamp>;

constexpr AVRational kNtsc{30'000, 1001};
constexpr double kField = 1'001'000.0 / 60;

/// As Matroska would time them, in milliseconds.
Stamps stamps_of(const std::vector<int>& fields) {
  Stamps stamps;
  for (int before = 0; const int count : fields) {
    stamps.push_back({1000 * std::round(before * kField / 1000), count - 2});
    before += count;
  }
  return stamps;
}

std::vector<double> even_times(const Stamps& stamps, std::optional<AVRational>& rate) {
  Pulldown pulldown;
  rate = pulldown.study(std::span(stamps).first(Pulldown::kFramesToStudy), kNtsc);
  std::vector<double> times;
  for (const auto& stamp : stamps) times.push_back(pulldown.place(stamp, kNtsc).timestamp.value());
  return times;
}

TEST_CASE("each cadence becomes even from any phase, though timestamps are missing") {
  using Cadence = std::pair<std::vector<int>, double>;
  const auto [cadence, fps] =
      GENERATE(Cadence{{2, 3}, 24 / 1.001}, Cadence{{2, 3, 3, 2}, 24 / 1.001}, Cadence{{2, 3, 2, 2, 3}, 25});
  const int seed = GENERATE(range(0, 10));
  CAPTURE(cadence, seed);
  test::Random random(seed);
  std::vector<int> fields(200);
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = cadence[(i + seed) % cadence.size()];
  Stamps stamps = stamps_of(fields);
  for (auto& stamp : stamps) {
    if (random.between(0, 2) == 0) stamp.timestamp.reset();
  }
  std::optional<AVRational> rate;
  const auto times = even_times(stamps, rate);
  CHECK(av_q2d(rate.value()) == Approx(fps));
  for (std::size_t i = 1; i < times.size(); ++i) REQUIRE(times[i] - times[i - 1] == Approx(1e6 / fps));
}

TEST_CASE("whatever the flags are, frames stay in order and within 30 ms of their own times") {
  const int seed = GENERATE(range(0, 50));
  CAPTURE(seed);
  test::Random random(seed);
  std::vector<int> fields(300);
  for (int& count : fields) count = random.between(0, 9) < seed % 10 ? 3 : 2;
  Stamps stamps = stamps_of(fields);
  stamps.erase(stamps.begin() + random.between(1, 200));
  std::optional<AVRational> rate;
  const auto times = even_times(stamps, rate);
  CHECK(std::ranges::adjacent_find(times, std::ranges::greater_equal()) == times.end());
  for (std::size_t i = 0; i < times.size(); ++i) REQUIRE(std::abs(times[i] - *stamps[i].timestamp) < 30'000);
}

TEST_CASE("timestamps that contradict the flags are kept") {
  Stamps stamps = stamps_of(std::vector(50, 2));
  for (std::size_t i = 0; i < stamps.size(); i += 2) stamps[i].repeats = 1;
  std::optional<AVRational> rate;
  const auto times = even_times(stamps, rate);
  CHECK(!rate);
  for (std::size_t i = 0; i < times.size(); ++i) REQUIRE(times[i] == stamps[i].timestamp);
}

TEST_CASE("whichever frames are dropped, the captions come once and in order") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  test::Random random(seed);
  CarriedSei carried(Standard::h264);
  std::vector<std::uint8_t> given;
  std::vector<std::uint8_t> coded;
  const auto frame = own(av_frame_alloc());
  for (frame->pts = 0; frame->pts <= 100; ++frame->pts) {
    std::vector<std::uint8_t> triplets(kTripletBytes * random.between(0, 40));
    for (std::uint8_t& byte : triplets) byte = random.between(0, 255) | 4;
    given.insert(given.end(), triplets.begin(), triplets.end());
    set_captions(*frame, triplets);
    carried.add(*frame);
    if (frame->pts < 100 && random.between(0, 1) == 0) continue;
    Frame first{.pts = frame->pts};
    Frame again = first;
    carried.attach(first);
    carried.attach(again);
    REQUIRE(again.sei_count == first.sei_count);
    for (const auto& [payload, type] : std::span(again.sei, again.sei_count)) {
      REQUIRE(payload.size() == 11 + kTripletBytes * (payload[8] & 31));
      coded.insert(coded.end(), payload.begin() + 10, payload.end() - 1);
    }
  }
  CHECK(coded == given);
}

TEST_CASE("names sort as people count") {
  const std::vector<std::string> wanted{
      "a/img.png",  "a/img (2).png", "a/IMG (10).png", "a/img1.png",  "a/img002.JPG",
      "a/img2.png", "a/img2_9.png",  "a/img2_10.png",  "a/img10.jpg", "a/img99999999999999999999999.png",
      "a2/0.png",   "a10/0.png"};
  test::Random random(GENERATE(range(0, 10)));
  std::vector<std::string> names = wanted;
  for (std::string& name : names) std::swap(name, names[random.between(0, std::ssize(names) - 1)]);
  sort_naturally(names);
  CHECK(names == wanted);
}

TEST_CASE("bits are read in any spelling, but not as bytes") {
  for (const char* text : {"4000000", "4e6", "4M", "4m", "4000K", "4Mbps", "4MBPS", "4000kbps", " 4 Mb/s ",
                           "4mbit", "4 MBit/s", "4 megabits/sec", "0.004Gbps", "4000000 bps"})
    CHECK(parse_bits("rate", text) == 4'000'000);
  CHECK(parse_bits("rate", "1Mi") == 1 << 20);
  for (const char* text : {"4MB", "4MB/s", "4MBps", "500 kB/s", "4 megabytes/s"})
    CHECK_THROWS_WITH(parse_bits("rate", text), Catch::Contains("may mean bytes"));
  for (const char* text : {"", "M", "0", "-4M", "4,000k", "4 000", "4Mbpss", "4fps", "inf", "nan", "1e30"})
    CHECK_THROWS_AS(parse_bits("rate", text), UsageError);
  CHECK(parse_bytes("size", "20 GB") == 20'000'000'000);
  CHECK(parse_bytes("size", "512MiB") == 512 << 20);
  CHECK_THROWS_AS(parse_bytes("size", "20Gbit"), UsageError);
}

TEST_CASE("times, rates and sizes are read in any spelling") {
  for (const char* text : {"90", "90s", "90 Seconds", "1.5min", "1m30s", "1 min 30 sec", "90000ms", "1:30",
                           "00:01:30.0", "0.025h"})
    CHECK(parse_seconds("time", text) == Approx(90));
  for (const char* text :
       {"", "s", "1m30", "30s1m", "1:60", "1:2:3:4", "-0:30", "1.5:00", "60f", "1,5s", "inf"})
    CHECK_THROWS_AS(parse_seconds("time", text), UsageError);
  for (const char* text : {"29.97", "29.97fps", "29.97 FPS", "29.97p", "29.97Hz", "30000/1001 fps", "NTSC"}) {
    const Rational rate = parse_rate("rate", text);
    CHECK(std::pair(rate.num, rate.den) == std::pair(30'000, 1001));
  }
  for (const char* text : {"", "fps", "60i", "30s", "0", "30/", "29,97"})
    CHECK_THROWS_AS(parse_rate("rate", text), UsageError);
  for (const char* text : {"1280x720", "1280 X 720", "1280:720", "1280*720", "1280\u00d7720", "720P"}) {
    const Size size = parse_source_size("size", text);
    CHECK(std::pair(size.width, size.height) == std::pair(1280, 720));
  }
  CHECK(parse_size("size", "720p").width == 0);
  for (const char* text : {"", "x", "720", "p", "axb", "1x2x3", "1.5x2", "99999999999x2"})
    CHECK_THROWS_AS(parse_size("size", text), UsageError);
}

}  // namespace
}  // namespace vpipe::io
