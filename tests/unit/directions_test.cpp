// Steering an encoder while it runs.

#include <cmath>
#include <limits>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

/// The payloads of a packet's SEI, each after its type, read as 7.3.2.3 says.
std::vector<Bytes> messages_in(std::span<const std::uint8_t> packet) {
  std::vector<Bytes> messages;
  for (bool sliced = false; const auto unit : nal_units(packet)) {
    sliced |= nal_type(unit) <= 5;
    if (nal_type(unit) != 6) continue;
    REQUIRE(!sliced);
    Bytes rbsp;
    for (std::size_t i = 5; i < unit.size(); ++i) {
      if (unit[i] != 3 || unit[i - 1] != 0 || unit[i - 2] != 0) rbsp.push_back(unit[i]);
    }
    for (auto at = rbsp.begin(); rbsp.end() - at > 1;) {
      Bytes& message = messages.emplace_back(1, *at++);
      int size = 0;
      do size += *at;
      while (*at++ == 255);
      REQUIRE(size < rbsp.end() - at);
      message.insert(message.end(), at, at + size);
      at += size;
    }
  }
  return messages;
}

struct Plot {
  bool idr = false;
  std::vector<float> offsets;
  std::vector<Bytes> messages;  ///< Each after its type.
  std::vector<Sei> sei;

  Plot(Random& random, int macroblocks, bool capped) : idr(random.between(0, 6) == 0) {
    constexpr std::array kOdd{std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity(),
                              -1e30F};
    if (random.between(0, 1) == 0) offsets.resize(macroblocks);
    for (float& offset : offsets)
      offset = random.between(0, 9) == 0 ? kOdd[random.between(0, 2)] : random.between(-200, 200) / 8.0F;
    messages.resize(std::max(random.between(-2, 2), 0));
    for (Bytes& message : messages) {
      constexpr std::array kSizes{16, 17, 254, 255, 256, 510, 3000};
      message.resize(1 + kSizes[random.between(0, capped ? 1 : 6)]);
      for (std::uint8_t& byte : message) byte = std::max(random.between(-8, 4), 0);
      message[0] = 5;
      sei.push_back({std::span(message).subspan(1)});
    }
  }
};

TEST_CASE("a frame's own messages go in its packet before those of its directions") {
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  const Bytes payload(20, 'x');
  const Sei both[] = {{std::span(payload).first(3), 4}, {payload, 5}};
  const auto packet_of = [&](std::size_t own) {
    Encoder encoder(video.format, {.low_latency = true});
    encoder.submit({.planes = video.picture(0), .sei = both, .sei_count = own},
                   {.sei = std::span(both).subspan(own)});
    const auto data = encoder.receive().value().data;
    return Bytes(data.begin(), data.end());
  };
  CHECK(packet_of(1) == packet_of(0));
  CHECK(packet_of(2) == packet_of(0));
}

TEST_CASE("forced key frames, QP maps, SEI and flushes give a stream that conforms and has them") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Random random(seed);
  const Video video = make_video(static_cast<Content>(seed % kContents), 48, 34, 14, seed);
  Settings settings = random_settings(random);
  settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  std::vector<Plot> plots;
  const Encoded encoded = run_directed(encoder, video, [&](std::size_t) {
    if (random.between(0, 7) == 0) encoder.flush();
    const Plot& plot = plots.emplace_back(random, 9, cap_of(settings).has_value());
    return Directions{.idr = plot.idr, .qp_offsets = plot.offsets, .sei = plot.sei};
  });
  require_conformance(encoded, video);
  std::span<const std::uint8_t> rest = encoded.stream;
  for (const Packet& packet : encoded.packets) {
    const Plot& plot = plots[packet.stats.frame];
    CHECK((packet.keyframe || !plot.idr));
    CHECK((messages_in(rest.first(packet.data.size())) == plot.messages));
    rest = rest.subspan(packet.data.size());
  }
}

TEST_CASE("a QP map moves the quality to where it asks, in every kind of rate control") {
  const Settings settings =
      GENERATE(Settings{.qp = 30}, Settings{.low_latency = true}, Settings{.bitrate = 100'000});
  const Video video = make_video(Content::patchwork, 64, 32, 6, 1);
  const auto left_to_right_error = [&](std::span<const float> offsets) {
    Settings own = settings;
    own.reconstruction = true;
    Encoder encoder(video.format, own);
    const Encoded encoded =
        run_directed(encoder, video, [&](std::size_t) { return Directions{.qp_offsets = offsets}; });
    std::array<double, 2> errors{};
    for (std::size_t frame = 0; frame < video.frames.size(); ++frame) {
      for (int i = 0; i < 64 * 32; ++i)
        errors[i % 64 / 32] += std::pow(video.frames[frame][i] - encoded.reconstructions[frame][i], 2);
    }
    return errors[0] / errors[1];
  };
  constexpr std::array<float, 8> kSharpLeft{-8, -8, 8, 8, -8, -8, 8, 8};
  CHECK(left_to_right_error(kSharpLeft) < left_to_right_error({}) / 4);
}

/// Ten frames a second, which play forwards and back, so that there is no cut.
Video long_video(int frames) {
  Video video = make_video(Content::patchwork, 64, 48, 21, 2);
  video.format.frame_rate = {10, 1};
  for (int i = 21; i < frames; ++i) video.frames.push_back(video.frames[20 - std::abs(20 - i % 40)]);
  return video;
}

TEST_CASE("a new bitrate is followed with no key frame, and within the VBV") {
  const int kind = GENERATE(0, 1, 2);
  const bool capped = kind > 0;
  const bool low_latency = kind > 1;
  constexpr std::array<std::int64_t, 3> kRates{100'000, 50'000, 80'000};
  constexpr int kFrames = 100;
  CAPTURE(capped, low_latency);
  const Video video = long_video(3 * kFrames);
  Settings settings{.preset = Preset::fast,
                    .low_latency = low_latency,
                    .gop = 300,
                    .reconstruction = true,
                    .bitrate = kRates[0]};
  if (capped) settings.bufsize = kRates[0];
  Encoder encoder(video.format, settings);
  const Encoded encoded = run_directed(encoder, video, [&](std::size_t i) {
    if (i % kFrames == 0) encoder.set_bitrate({kRates[i / kFrames]});
    return Directions{};
  });
  require_conformance(encoded, video);
  CHECK(std::ranges::count(encoded.types(), 'I') == 1);
  std::array<double, 3> bits{};
  std::array<int, 3> frames{};
  double fullness = 0.8 * kRates[0];
  for (std::int64_t part = 0; const Packet& packet : encoded.packets) {
    part = std::max(part, packet.stats.frame / kFrames);
    bits[part] += 8.0 * packet.data.size();
    ++frames[part];
    fullness = std::min(fullness + kRates[part] / 10.0, 1.0 * kRates[part]) - 8.0 * packet.data.size();
    if (capped) REQUIRE(fullness >= 0);
  }
  // At so few frames a second, the B pictures' sizes come late, and an average lands less closely.
  for (int part = 0; part < 3; ++part)
    CHECK(std::abs(bits[part] * 10 / frames[part] / kRates[part] - 1) < 0.1);
}

TEST_CASE("an average that is nudged at every frame still lands") {
  const Video video = long_video(100);
  Encoder encoder(video.format,
                  {.preset = Preset::fast, .low_latency = GENERATE(false, true), .bitrate = 30'000});
  const Encoded encoded = run_directed(encoder, video, [&](std::size_t i) {
    encoder.set_bitrate({29'400 + 200 * static_cast<std::int64_t>(i % 7)});
    return Directions{};
  });
  CHECK(std::abs(8.0 * encoded.stream.size() / 300'000 - 1) < 0.05);
}

TEST_CASE("wrong directions and rates are refused by name, and change nothing") {
  const Video video = make_video(Content::drift, 32, 32, 3, 1);
  const Settings settings{.bitrate = 50'000};
  Encoder encoder(video.format, settings);
  const auto refusal = [&](const Directions& directions) {
    return thrown<UsageError>([&] { encoder.submit({video.picture(0)}, directions); });
  };
  const std::array<float, 4> offsets{};
  const Bytes payload(kMaxSeiBytes + 1);
  CHECK(refusal({.qp_offsets = std::span(offsets).first(3)}).ends_with("2 rows of 2 offsets, not 3 in all"));
  CHECK(refusal({.qp_offsets = offsets, .qp_memory = Memory::device})
            .starts_with("the QP map is not in device memory"));
  CHECK(refusal({.sei = std::array{Sei{std::span(payload).first(15)}}}).find("UUID") != std::string::npos);
  CHECK(refusal({.sei = std::array{Sei{payload}}}).ends_with("at most 65536 bytes of SEI"));
  CHECK(thrown<UsageError>([&] {
          encoder.set_bitrate({.maxrate = 60'000});
        }).ends_with("cannot be given either"));
  CHECK(thrown<UsageError>([&] { encoder.set_bitrate({-1}); }).starts_with("`bitrate` must be from"));
  CHECK(thrown<UsageError>([&] { encoder.set_bitrate({9'000'000}); }).ends_with("a higher peak_bitrate"));
  CHECK((run_directed(encoder, video, [](std::size_t) { return Directions{}; }).stream ==
         encode(video, settings).stream));

  CHECK_NOTHROW(
      Encoder(video.format, {.bitrate = 50'000, .peak_bitrate = 9'000'000}).set_bitrate({9'000'000}));
  CHECK(thrown<UsageError>([&] {
          Encoder(video.format, {}).set_bitrate({50'000});
        }).ends_with("cannot be given one"));
  CHECK(thrown<UsageError>([&] {
          Encoder(video.format, {.maxrate = 50'000}).set_bitrate({.maxrate = 1000});
        }).find("blank pictures") != std::string::npos);
  CHECK(thrown<UsageError>([&] {
          Encoder(video.format, {}, echo_codec(video.format)).submit({video.picture(0)}, {.idr = true});
        }).starts_with("echo cannot"));
}

}  // namespace
}  // namespace vpipe::test
