// Averages, and caps that a model of the decoder's buffer never finds broken.

#include <algorithm>
#include <cmath>
#include <future>
#include <regex>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"

namespace vpipe::test {
namespace {

using Times = std::vector<std::int64_t>;

constexpr int kTicksASecond = 90'000;

Times even_times(const Video& video) {
  Times times(video.frames.size());
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = kTicksASecond * i / video.format.frame_rate.num;
  return times;
}

/// Bursts at twice the rate, slow stretches, and pauses of a second.
Times uneven_times(const Video& video, Random& random) {
  Times times{0};
  const int period = kTicksASecond / video.format.frame_rate.num;
  for (int step = period; times.size() < video.frames.size();) {
    if (random.between(0, 5) == 0) step = random.between(period / 2, 2 * period);
    times.push_back(times.back() + (random.between(0, 29) == 0 ? kTicksASecond : step));
  }
  return times;
}

Encoded encode_timed(Video video, Settings settings, const Times& times) {
  video.format.time_base = {1, kTicksASecond};
  settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  return run(encoder, video, [&](std::size_t i) { return Frame{video.picture(i), times[i]}; });
}

/// The fewest bits that are left in the buffer once a packet has been taken out.
double lowest_fullness(const Encoded& encoded, const Settings& settings) {
  const Cap cap = cap_of(settings).value();
  double fullness = 0.9 * cap.bufsize;
  double lowest = fullness;
  std::int64_t before = encoded.packets.front().dts;
  for (const Packet& packet : encoded.packets) {
    fullness =
        std::min<double>(fullness + 1.0 * (packet.dts - before) * cap.maxrate / kTicksASecond, cap.bufsize);
    lowest = std::min(lowest, fullness -= 8.0 * packet.data.size());
    before = packet.dts;
  }
  return lowest;
}

Video repeated(Video video, int times) {
  std::vector<Bytes> frames;
  for (const Bytes& frame : video.frames) frames.insert(frames.end(), times, frame);
  video.frames = frames;
  return video;
}

enum class Trouble { cuts, still_then_noise, repeats, uneven_times };

Video troubled(Trouble trouble, int width, int height, int seed) {
  const auto scene = [&](Content content, int frames) {
    return make_video(content, width, height, frames, seed + frames);
  };
  Video video = trouble == Trouble::still_then_noise
                    ? joined(repeated(scene(Content::drift, 1), 20), scene(Content::noise, 10))
                : trouble == Trouble::repeats
                    ? repeated(scene(Content::patchwork, 5), 6)
                    : joined(joined(scene(Content::drift, 9), scene(Content::binary, 2)),
                             joined(scene(Content::fade, 12), scene(Content::fast_motion, 7)));
  video.format.frame_rate = {trouble == Trouble::repeats ? 60 : 30, 1};
  return video;
}

TEST_CASE("a VBV holds through cuts, sudden noise, repeated frames and uneven times", "[conformance][rate]") {
  const bool hevc = GENERATE(false, true);
  const int seed = GENERATE(range(0, 64));
  CAPTURE(hevc, seed);
  Random random(seed);
  const auto trouble = static_cast<Trouble>(seed % 4);
  const Video video = troubled(trouble, 16 * random.between(2, 6), 16 * random.between(2, 4), seed);
  const int frame_bits = (hevc ? 800 : 500) << random.between(0, 4);
  const int buffered = std::array{1, 3, 10, 40}.at(seed / 4 % 4);
  Settings settings{.preset = random.between(0, 3) == 0 ? Preset::medium : Preset::fast,
                    .profile = random.between(0, 3) == 0 ? Profile::baseline : Profile::high,
                    .tune = static_cast<Tune>(random.between(0, 2)),
                    .low_latency = seed / 16 % 2 == 0,
                    .gop = random.between(8, 40),
                    .maxrate = frame_bits * video.format.frame_rate.num,
                    .bufsize = std::max(frame_bits * buffered, hevc ? 2000 : 1500)};
  if (seed < 32) settings.bitrate = *settings.maxrate / (random.between(0, 2) == 0 ? 2 : 1);
  if (seed >= 32) settings.crf = random.between(0, 25);
  if (!settings.low_latency && settings.profile == Profile::high && seed % 3 == 0) settings.bframes = 15;
  if (hevc) settings = as_hevc(settings);

  const Times times = trouble == Trouble::uneven_times ? uneven_times(video, random) : even_times(video);
  const Encoded encoded = encode_timed(video, settings, times);
  require_conformance(encoded, video, seed % 16 == 1);
  CHECK(lowest_fullness(encoded, settings) >= 0);
}

/// What the refusal of a cap of next to nothing names.
Cap least_cap(const VideoFormat& format, Settings settings) {
  settings.maxrate = settings.bufsize = 1000;
  try {
    const Encoder encoder(format, settings);
  } catch (const UsageError& error) {
    std::cmatch found;
    REQUIRE(std::regex_search(error.what(), found,
                              std::regex("the least is `maxrate = (\\d+)k` `bufsize = (\\d+)k`")));
    return {1000 * std::stoll(found[1]), 1000 * std::stoll(found[2])};
  }
  FAIL("the cap was not refused");
  return {};
}

TEST_CASE("the longest mini-GOP fits a batch under a VBV, with the most rounds and searches", "[rate]") {
  Video video = make_video(Content::drift, 32, 32, 17, 1);
  video.frames.assign(video.frames.size(), Bytes(video.frames[0]));
  const Encoded encoded = encode(video, {.preset = Preset::slow,
                                         .bframes = 15,
                                         .maxrate = 200'000,
                                         .codec = GENERATE(Standard::h264, Standard::hevc)});
  CHECK(encoded.types() == "I" + std::string(15, 'B') + "P");
}

TEST_CASE("a VBV that is too low is refused, and the least that it names holds even noise",
          "[conformance][rate]") {
  const bool hevc = GENERATE(false, true);
  const int seed = GENERATE(range(0, 18));
  CAPTURE(hevc, seed);
  Random random(seed);
  const int side = seed < 2 ? 30 : 6;
  Video video = make_video(Content::noise, 16 * random.between(side / 2, side),
                           16 * random.between(side / 3, side), seed < 2 ? 3 : 9, seed);
  video.format.frame_rate = {240, 1};  // So that rounding to kilobits leaves little over.
  Settings settings{.preset = Preset::fast,
                    .profile = static_cast<Profile>(2 - seed % 3),
                    .low_latency = seed % 2 == 0,
                    .gop = std::array{4, 1, 250}.at(seed / 6),
                    .slices = seed % 4 == 3 ? 4 : 1};
  if (!settings.low_latency && settings.profile != Profile::baseline) settings.bframes = 2;
  if (hevc) settings = as_hevc(settings);
  const Cap least = least_cap(video.format, settings);
  const auto with = [&](std::int64_t maxrate, std::int64_t bufsize) {
    Settings capped = settings;
    capped.maxrate = maxrate;
    capped.bufsize = bufsize;
    if (seed % 4 == 1) capped.bitrate = maxrate;  // Its slice headers are longer.
    return capped;
  };
  CHECK_THROWS_AS(Encoder(video.format, with(least.maxrate - 1000, least.bufsize)), UsageError);
  CHECK_THROWS_AS(Encoder(video.format, with(least.maxrate, least.bufsize - 1000)), UsageError);
  const Encoded encoded = encode_timed(video, with(least.maxrate, least.bufsize), even_times(video));
  require_conformance(encoded, video);
  CHECK(lowest_fullness(encoded, with(least.maxrate, least.bufsize)) >= 0);
}

TEST_CASE("an average lands within 5% in ten seconds", "[conformance][rate]") {
  const Standard codec = GENERATE(Standard::h264, Standard::hevc);
  const int seed = GENERATE(range(0, 6));
  CAPTURE(codec, seed);
  Random random(seed);
  Video video = joined(
      joined(make_video(Content::drift, 64, 48, 60, seed), make_video(Content::patchwork, 64, 48, 50, seed)),
      make_video(Content::drift, 64, 48, 40, seed + 1));
  video.format.frame_rate = {15, 1};
  Settings settings{.preset = Preset::fast,
                    .low_latency = seed % 2 == 0,
                    .bitrate = 1000 * random.between(40, 70),
                    .codec = codec};
  if (seed / 2 == 1) settings.bufsize = settings.bitrate;
  Times times = even_times(video);
  // The first half in a third of the time.
  for (int i = 0; i < 150 && seed / 2 == 2; ++i) times[i] = i < 75 ? 4000 * i : 300'000 + 8000 * (i - 75);
  const Encoded encoded = encode_timed(video, settings, times);
  require_conformance(encoded, video);
  CHECK(std::abs(0.8 * encoded.stream.size() / *settings.bitrate - 1) < 0.05);
}

TEST_CASE("a VBV that is never reached leaves a CRF's pictures as they are", "[rate]") {
  const Video video = make_video(Content::patchwork, 64, 48, 20, 1);
  Settings settings{.preset = Preset::fast,
                    .tune = GENERATE(Tune::visual, Tune::psnr),
                    .low_latency = GENERATE(false, true)};
  settings.codec = GENERATE(Standard::h264, Standard::hevc);
  const Encoded free = encode(video, settings);
  settings.maxrate = 50'000'000;
  CHECK((encode(video, settings).reconstructions == free.reconstructions));
}

TEST_CASE("a VBV that binds is used, and not just kept", "[rate]") {
  const Video video = make_video(Content::patchwork, 96, 64, 50, 1);
  Settings settings{
      .preset = Preset::fast, .low_latency = GENERATE(false, true), .crf = 5, .maxrate = 200'000};
  settings.bufsize = GENERATE(8000, 50'000);
  settings.codec = GENERATE(Standard::h264, Standard::hevc);
  CHECK(8.0 * encode(video, settings).stream.size() > 0.75 * 2 * *settings.maxrate);
}

TEST_CASE("a still picture that no one frame can carry gets better and better", "[rate]") {
  const Video video = repeated(make_video(Content::noise, 96, 64, 1, 1), 30);
  const int bufsize = GENERATE(1500, 3000);
  const Encoded encoded = encode(video, {.preset = Preset::fast,
                                         .low_latency = GENERATE(false, true),
                                         .bitrate = 25 * bufsize,
                                         .bufsize = bufsize});
  CHECK(8.0 * encoded.stream.size() > 0.5 * 30 * bufsize);
  CHECK(encoded.packets.back().stats.psnr_y >
        encoded.packets.front().stats.psnr_y.value() + bufsize / 1500.0);
}

TEST_CASE("no picture is larger than its level allows, however large the buffer", "[rate]") {
  Video video = make_video(Content::noise, 176, 144, 2, 1);
  video.format.frame_rate = {15, 1};
  const Encoded encoded = encode(
      video, {.preset = Preset::fast, .low_latency = true, .crf = 0, .maxrate = 80'000, .bufsize = 218'000});
  REQUIRE(encoded.stream.at(7) == 10);  // level_idc
  CHECK(encoded.packets[0].data.size() <= 384 * 99 / 2);
}

TEST_CASE("with low latency, a packet waits for no later frame, whatever holds the rate", "[rate]") {
  const Video video = troubled(Trouble::cuts, 48, 32, 1);
  Settings settings{.low_latency = true, .bitrate = 60'000, .slices = 2};
  if (GENERATE(false, true)) settings.bufsize = 2000;
  Encoder encoder(video.format, settings);
  for (int i = 0; i < 12; ++i) {
    encoder.submit({video.picture(i), i});
    // On this thread, `receive` would cut any look-ahead short.
    auto packet = std::async(std::launch::async, [&] { return encoder.receive(); });
    if (packet.wait_for(std::chrono::minutes(1)) != std::future_status::ready) encoder.cancel();
    CHECK(packet.get().value().pts == i);
  }
}

TEST_CASE("streams of every kind of rate give the bytes together that they give alone", "[rate]") {
  const Video video = troubled(Trouble::cuts, 64, 48, 1);
  const std::vector<Settings> kinds{
      {.preset = Preset::fast},
      {.preset = Preset::fast, .bitrate = 80'000},
      {.preset = Preset::fast, .low_latency = true, .bitrate = 50'000},
      {.preset = Preset::fast, .bitrate = 80'000, .bufsize = 80'000},
      {.preset = Preset::fast, .low_latency = true, .maxrate = 60'000, .bufsize = 2000}};
  std::vector<std::future<Encoded>> together;
  together.reserve(kinds.size());
  for (const Settings& settings : kinds)
    together.push_back(std::async(std::launch::async, encode, video, settings));
  for (std::size_t i = 0; i < kinds.size(); ++i) together[i].wait();
  for (std::size_t i = 0; i < kinds.size(); ++i)
    CHECK((together[i].get().stream == encode(video, kinds[i]).stream));
}

}  // namespace
}  // namespace vpipe::test
