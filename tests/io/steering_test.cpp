// Directions and new rates, with libx264 in place of our encoder.

#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "vpipe/io/libavcodec.hpp"

namespace vpipe::test {
namespace {

Encoded with_x264(const Video& video, Settings settings,
                  const std::function<Directions(Encoder&, std::size_t)>& direct) {
  settings.low_latency = settings.reconstruction = true;
  Encoder encoder(video.format, settings, io::open_codec("libx264", video.format, settings));
  return run_directed(encoder, video, [&](std::size_t i) { return direct(encoder, i); });
}

TEST_CASE("libx264 takes a forced key frame and SEI") {
  const Bytes message(20, 'v');
  const std::array sei{Sei{message}};
  const Encoded encoded =
      with_x264(make_video(Content::drift, 48, 32, 6, 1), {}, [&](Encoder&, std::size_t i) {
        return Directions{.idr = i == 3, .sei = std::span(sei).first(i == 4 ? 1 : 0)};
      });
  std::span<const std::uint8_t> rest = encoded.stream;
  for (const Packet& packet : encoded.packets) {
    CHECK(packet.keyframe == (packet.stats.frame % 3 == 0));
    const std::string bytes(rest.begin(), rest.begin() + std::ssize(packet.data));
    CHECK((bytes.find(std::string(20, 'v')) != std::string::npos) == (packet.stats.frame == 4));
    rest = rest.subspan(packet.data.size());
  }
}

TEST_CASE("libx264 refreshes in a buffer of one frame, and answers a loss with an IDR picture") {
  const Video video =
      joined(make_video(Content::drift, 96, 64, 6, 1), make_video(Content::patchwork, 96, 64, 14, 2));
  const Settings settings{
      .gop = 8, .bitrate = 200'000, .intra_refresh = true, .one_frame_buffer = true, .recovery_frames = 4};
  const Encoded encoded = with_x264(video, settings, [](Encoder& encoder, std::size_t i) {
    if (i == 14) encoder.invalidate(130);
    return Directions{};
  });
  CHECK(encoded.types() == "IPPPPPPPPPPPPPIPPPPP");
  CHECK(encoded.packets[8].keyframe);
  for (const Packet& packet : std::span(encoded.packets).subspan(1))
    CHECK(packet.data.size() <= 200'000 / 25 / 8);
}

TEST_CASE("libx264 takes a QP map, unless it is tuned so that it would ignore it") {
  const Video video = make_video(Content::patchwork, 48, 32, 4, 1);
  const auto bytes = [&](float offset, Tune tune) {
    const std::vector offsets(6, offset);
    return with_x264(video, {.tune = tune},
                     [&](Encoder&, std::size_t) { return Directions{.qp_offsets = offsets}; })
        .stream.size();
  };
  CHECK(bytes(-12, Tune::visual) > 2 * bytes(12, Tune::visual));
  CHECK(thrown<UsageError>([&] { return bytes(1, Tune::psnr); }).starts_with("libx264 cannot"));
}

TEST_CASE("libx264 follows a new constant rate with no key frame") {
  const Video video = make_video(Content::drift, 128, 96, 100, 2);
  const Encoded encoded =
      with_x264(video, {.bitrate = 240'000, .bufsize = 60'000}, [](Encoder& encoder, std::size_t i) {
        if (i == 50) encoder.set_bitrate({60'000});
        return Directions{};
      });
  std::array<double, 2> bytes{};
  for (const Packet& packet : encoded.packets) {
    bytes[packet.stats.frame / 50] += static_cast<double>(packet.data.size());
    CHECK(packet.keyframe == (packet.stats.frame == 0));
  }
  CHECK(std::abs(bytes[0] / bytes[1] - 4) < 1);
}

}  // namespace
}  // namespace vpipe::test
