// Intra refresh, a buffer of one frame and reference invalidation, judged by decoders that miss packets.

#include <algorithm>
#include <regex>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

using Shown = std::map<std::size_t, Bytes>;
/// From a frame's number to that of the first lost one, which is reported just before it.
using Reports = std::map<std::size_t, std::size_t>;

Encoded encode_lossy(const Video& video, Settings settings, const Reports& reports = {}) {
  settings.low_latency = settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  return run_directed(encoder, video, [&](std::size_t i) {
    if (reports.contains(i)) encoder.invalidate(10 * static_cast<std::int64_t>(reports.at(i)));
    return Directions{};
  });
}

std::vector<Bytes> without(std::vector<Bytes> packets, std::size_t first, std::size_t end) {
  std::fill(packets.begin() + first, packets.begin() + end, Bytes{});
  return packets;
}

/// The first frame from which all are shown, and are the encoder's reconstruction.
std::size_t exact_from(const Shown& shown, const Encoded& encoded) {
  std::size_t first = encoded.packets.size();
  while (shown.contains(first - 1) && shown.at(first - 1) == encoded.reconstructions[first - 1]) --first;
  return first;
}

/// Its bottom row first, so that what moved down moves up, out of the dirty rows.
Video upside_down(Video video) {
  for (Bytes& frame : video.frames) {
    const int area = video.format.width * video.format.height;
    std::reverse(frame.begin(), frame.begin() + area);
    std::reverse(frame.begin() + area, frame.end());
  }
  return video;
}

std::size_t crossing(const Video& video, const Settings& settings) {
  return std::min({settings.gop, (video.format.height + 15) / 16, 32});
}

/// At every period that ends within the video: for a decoder that starts there, and one that missed up to
/// there.
void require_recovery(const Encoded& encoded, const Video& video, const Settings& settings) {
  const std::vector<Bytes> packets = encoded.units();
  for (std::size_t start = 1; start + crossing(video, settings) <= packets.size(); ++start) {
    if (!encoded.packets[start].keyframe) continue;
    CAPTURE(start);
    // FFmpeg withholds some pictures if it misses the second of two IDR pictures that are close together.
    const std::size_t first_missed = std::max((start + 1) / 2, encoded.types().rfind('I', start - 1) + 1);
    REQUIRE(exact_from(play_with_ffmpeg(without(packets, 0, start)), encoded) <
            start + crossing(video, settings));
    REQUIRE(exact_from(play_with_ffmpeg(without(packets, first_missed, start)), encoded) <
            start + crossing(video, settings));
  }
}

/// A decoder that gets nothing that was reported shows every other frame exactly.
void require_repair(const Encoded& encoded, const Reports& reports, Shown (*play)(std::span<const Bytes>)) {
  std::vector<Bytes> packets = encoded.units();
  for (const auto& [next, first] : reports) packets = without(packets, first, next);
  const Shown shown = play(packets);
  for (std::size_t frame = 0; frame < packets.size(); ++frame) {
    CAPTURE(frame);
    REQUIRE((packets[frame].empty() ||
             (shown.contains(frame) && shown.at(frame) == encoded.reconstructions[frame])));
  }
}

Settings random_live_settings(Random& random) {
  Settings settings = random_settings(random);
  settings.bframes.reset();
  settings.denoise = 0;
  if (!settings.qp && random.between(0, 2) == 0) {
    settings.bitrate = settings.maxrate = 1000 * random.between(80, 200);
    settings.crf.reset();
    settings.bufsize.reset();
    settings.one_frame_buffer = true;
  }
  return settings;
}

Video random_video(Random& random, int frames, int seed) {
  constexpr std::array kKinds{Content::drift, Content::patchwork, Content::fast_motion, Content::drift,
                              Content::noise};
  const int width = 2 * random.between(4, 24);
  const int height = 2 * random.between(8, 56);
  const Video video = make_video(kKinds[seed % kKinds.size()], width, height, frames, seed);
  return seed % 2 == 0 ? video : upside_down(video);
}

TEST_CASE("with intra refresh, a decoder that starts late or misses packets is exact after a period",
          "[conformance][lossy]") {
  const int seed = GENERATE(range(0, 16));
  CAPTURE(seed);
  Random random(seed);
  Settings settings = random_live_settings(random);
  settings.intra_refresh = true;
  settings.gop = random.between(1, 8);
  const Video video = random_video(random, 3 * settings.gop + 3, seed);
  const Encoded encoded = encode_lossy(video, settings);
  require_conformance(encoded, video);
  CHECK(encoded.types().rfind('I') == 0);
  for (const Packet& packet : encoded.packets)
    CHECK(packet.keyframe == (packet.stats.frame % settings.gop == 0));
  require_recovery(encoded, video, settings);
}

TEST_CASE("clean rows keep clear of dirty ones, at every fraction of a sample", "[lossy]") {
  const int seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  const Video drifting = make_video(Content::drift, 32, 80, 12, 100 + seed / 2);
  const Video video = seed % 2 == 0 ? drifting : upside_down(drifting);
  const Settings settings{.qp = 32, .gop = 5, .intra_refresh = true};
  require_recovery(encode_lossy(video, settings), video, settings);
}

TEST_CASE(
    "a period starts with the parameter sets and a recovery point; only the caller starts an IDR picture",
    "[lossy]") {
  const Video video =
      joined(make_video(Content::drift, 32, 48, 6, 1), make_video(Content::binary, 32, 48, 8, 2));
  Encoder encoder(video.format, {.low_latency = true, .gop = 4, .intra_refresh = true});
  const Encoded encoded =
      run_directed(encoder, video, [](std::size_t i) { return Directions{.idr = i == 9}; });
  CHECK(encoded.packets[6].stats.scene_cut == true);
  CHECK(encoded.types() == "IPPPPPPPPIPPPP");
  std::string kinds;
  for (const Bytes& packet : encoded.units()) {
    for (const auto unit : nal_units(packet)) {
      kinds += std::to_string(nal_type(unit));
      // One byte of type 6: two frames to come, an exact match, no broken link, and the alignment.
      if (nal_type(unit) == 6)
        CHECK(Bytes(unit.begin() + 5, unit.end()) == Bytes{6, 1, 0b011'1'0'00'1, 0x80});
    }
    kinds += ' ';
  }
  CHECK(kinds == "785 1 1 1 7861 1 1 1 7861 785 1 1 1 7861 ");
}

TEST_CASE("in a long period, the band crosses a tall picture in 32 frames", "[lossy]") {
  const Video video = make_video(Content::drift, 16, 560, 68, 2);
  const Settings settings{.preset = Preset::fast, .qp = 36, .gop = 35, .intra_refresh = true};
  require_recovery(encode_lossy(video, settings), video, settings);
}

TEST_CASE("a decoder that misses an IDR picture is exact after the next period", "[lossy]") {
  const Video video = make_video(Content::drift, 16, 32, 28, 1);
  Encoder encoder(video.format,
                  {.low_latency = true, .gop = 4, .reconstruction = true, .intra_refresh = true});
  const Encoded encoded =
      run_directed(encoder, video, [](std::size_t i) { return Directions{.idr = i == 20}; });
  CHECK(exact_from(play_with_ffmpeg(without(encoded.units(), 20, 21)), encoded) == 25);
}

TEST_CASE("the least VBV holds with intra refresh and losses, and the bands still clean the picture",
          "[lossy]") {
  const int seed = GENERATE(range(0, 4));
  CAPTURE(seed);
  const Video video = make_video(Content::binary, 128, 96, 10, 3);
  Settings settings{.profile = seed % 2 == 0 ? Profile::high : Profile::baseline,
                    .low_latency = true,
                    .gop = 3,
                    .maxrate = 1000,
                    .slices = seed < 2 ? 1 : 3,
                    .intra_refresh = true,
                    .recovery_frames = seed / 2};
  const std::string refusal = thrown<UsageError>([&] { return Encoder(video.format, settings); });
  std::smatch least;
  REQUIRE(
      std::regex_search(refusal, least, std::regex("the least is `maxrate = (\\d+)k` `bufsize = (\\d+)k`")));
  settings.maxrate = 1000 * std::stoi(least[1]);
  settings.bufsize = 1000 * std::stoi(least[2]);
  const Encoded encoded = encode_lossy(video, settings, seed < 2 ? Reports{} : Reports{{6, 5}});
  CHECK(encoded.types().rfind('I') == 0);
  std::int64_t fullness = *settings.bufsize * 9 / 10;
  for (const Packet& packet : encoded.packets) {
    CHECK((fullness -= 8 * std::ssize(packet.data)) >= 0);
    fullness = std::min(fullness + *settings.maxrate / 25, *settings.bufsize);
  }
  require_recovery(encoded, video, settings);
}

TEST_CASE("with a buffer of one frame, no packet is over its share, and the starved first picture is mended",
          "[lossy]") {
  const Video video = make_video(Content::drift, 96, 64, 24, 3);
  const Settings settings{.low_latency = true,
                          .gop = 6,
                          .bitrate = 75'000,
                          .peak_bitrate = 100'000,
                          .intra_refresh = true,
                          .one_frame_buffer = true};
  CHECK(cap_of(settings, video.format).value().bufsize == 3000);
  Encoder encoder(video.format, settings);
  const Encoded encoded = run_directed(encoder, video, [&](std::size_t i) {
    if (i == 16) encoder.set_bitrate({.bitrate = 50'000});
    if (i == 20) encoder.set_bitrate({.bitrate = 100'000});
    return Directions{};
  });
  for (const Packet& packet : encoded.packets) {
    const std::int64_t frame = packet.stats.frame;
    const std::size_t share = (frame < 16 ? 75'000 : frame < 20 ? 50'000 : 100'000) / 25 / 8;
    CAPTURE(frame);
    CHECK(packet.data.size() <= share);
    CHECK(packet.data.size() > share * 2 / 3);
    if (frame >= 5)
      CHECK(packet.stats.psnr_y.value() > std::max(encoded.packets[0].stats.psnr_y.value() + 3, 30.0));
  }
  CHECK(thrown<UsageError>([&] {
          Encoder(video.format, settings).set_bitrate({.bufsize = 9000});
        }).starts_with("`one_frame_buffer` and `bufsize`"));
}

TEST_CASE("after a loss is reported, a decoder is exact again at once", "[conformance][lossy]") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  Random random(1000 + seed);
  Settings settings = random_live_settings(random);
  settings.intra_refresh = seed % 3 != 0;
  if (seed >= 12) settings = as_hevc(settings);
  settings.gop = settings.intra_refresh ? random.between(1, 7) : 250;
  settings.recovery_frames = random.between(1, 6);
  const Video video = random_video(random, 20, seed);
  Reports reports;
  for (std::size_t next = random.between(2, 8); next < 20; next += random.between(1, 7))
    reports[next] = next - random.between(1, std::min<int>(next - 1, settings.recovery_frames));
  const Encoded encoded = encode_lossy(video, settings, reports);
  require_conformance(encoded, video);
  require_repair(encoded, reports, play_with_ffmpeg);
  if (settings.intra_refresh) require_recovery(encoded, video, settings);
}

TEST_CASE("a loss costs an IDR picture only if nothing older is stored", "[lossy]") {
  const auto [recovery_frames, reports, types] = GENERATE(table<int, Reports, std::string>({
      {3, {{5, 2}}, "IPPPPPPP"},
      {3, {{5, 1}}, "IPPPPIPP"},
      {0, {{5, 4}}, "IPPPPIPP"},
      {7, {{5, 0}}, "IPPPPIPP"},
      {3, {{4, 3}, {5, 4}}, "IPPPPPPP"},  // The repair is lost too.
      {2, {{4, 2}, {5, 4}}, "IPPPPIPP"},
      {2, {{4, 1}, {6, 3}}, "IPPPIPIP"},
      {15, {{17, 2}}, "IPPPPPPPPPPPPPPPPPPP"},
  }));
  CAPTURE(recovery_frames, types);
  const Video video = make_video(Content::drift, 32, 32, static_cast<int>(types.size()), 4);
  const Encoded encoded =
      encode_lossy(video, {.profile = Profile::baseline, .recovery_frames = recovery_frames}, reports);
  CHECK(encoded.types() == types);
  require_repair(encoded, reports, play_with_ffmpeg);
  require_repair(encoded, reports, play_with_openh264);
}

TEST_CASE("neither the frames held nor when packets are taken change the bytes of a repair", "[lossy]") {
  const Video video = make_video(Content::patchwork, 32, 48, 14, 5);
  Settings settings{.low_latency = true, .gop = 4, .intra_refresh = true, .recovery_frames = 3};
  const Bytes expected = encode_lossy(video, settings, {{6, 4}, {11, 10}}).stream;
  CHECK(expected != encode_lossy(video, settings).stream);
  std::size_t memory = 0;
  for (const int held : {2, 3, kMaxFramesHeld}) {
    CAPTURE(held);
    settings.frames_held = held;
    Encoder encoder(video.format, settings);
    const Encoded encoded = run_directed(encoder, video, [&](std::size_t i) {
      if (i == 6) {
        for (const int pts : {50, 40, 50}) encoder.invalidate(pts);
      }
      if (i == 11) encoder.invalidate(100);
      return Directions{};
    });
    CHECK(encoded.stream == expected);
    CHECK(encoder.device_memory() > std::exchange(memory, encoder.device_memory()));
  }
}

TEST_CASE("an encoder is full after the frames that it may hold, and hands back when they were taken",
          "[lossy]") {
  const int held = GENERATE(2, 3, kMaxFramesHeld);
  const bool on_gpu = GENERATE(true, false);
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  Encoder encoder(video.format, {.low_latency = true, .frames_held = held},
                  on_gpu ? nullptr : echo_codec(video.format));
  const auto taken = [](int i) { return i == 1 ? std::nullopt : std::optional((std::int64_t{1} << 40) + i); };
  for (int i = 0; i < held; ++i)
    REQUIRE(encoder.try_submit({.planes = video.picture(0), .capture_us = taken(i)}));
  CHECK(encoder.full());
  for (int i = 0; i < held; ++i) CHECK(encoder.receive().value().stats.capture_us == taken(i));
}

TEST_CASE("the tools for lossy links refuse what they cannot do", "[lossy]") {
  const VideoFormat small{32, 32};
  const auto refusal = [](const VideoFormat& format, const Settings& settings) {
    return thrown<UsageError>([&] { Encoder(format, settings).invalidate(0); });
  };
  CHECK(refusal(small, {.low_latency = true}) == "none");
  CHECK(refusal(small, {}).starts_with("invalidate() needs low_latency"));
  CHECK(refusal(small, {.intra_refresh = true}).starts_with("`intra_refresh` needs `low_latency`"));
  CHECK(refusal(small, {.recovery_frames = 1}).starts_with("`recovery_frames` needs `low_latency`"));
  CHECK(refusal(small, {.low_latency = true, .recovery_frames = 16}).ends_with("to 15, not 16"));
  CHECK(refusal({8192, 4352}, {.low_latency = true, .recovery_frames = 5})
            .ends_with("4 recovery_frames, not 5"));
  CHECK(refusal(small, {.one_frame_buffer = true}).ends_with("give `maxrate` or `bitrate`"));
  CHECK(refusal(small, {.maxrate = 90'000, .bufsize = 9000, .one_frame_buffer = true}).ends_with("only one"));
  CHECK(refusal(small, {.maxrate = 20'000, .one_frame_buffer = true}).ends_with("a buffer needs 1000"));
  CHECK(thrown<UsageError>([&] {
          Encoder(small, {.low_latency = true}, echo_codec(small)).invalidate(0);
        }).starts_with("echo cannot"));
}

}  // namespace
}  // namespace vpipe::test
