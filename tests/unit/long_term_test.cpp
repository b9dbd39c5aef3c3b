// What a long-term reference saves, where there is none, and that decoders follow it.

#include <algorithm>
#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"

namespace vpipe::test {
namespace {

Settings without_long_term(Settings settings) {
  settings.long_term_references = false;
  return settings;
}

double summed_psnr(const Encoded& encoded) {
  double sum = 0;
  for (const Packet& packet : encoded.packets) sum += packet.stats.psnr_y.value();
  return sum;
}

/// A screen that shows one window for all of `frames`.
Video window_shown(int width, int height, int frames, std::uint32_t seed) {
  Video video = make_video(Content::noise, width, height, 1, seed);
  video.frames.resize(frames, Bytes(video.frames[0]));
  return video;
}

TEST_CASE("a long-term reference restores the background behind passers-by") {
  const Video video = make_passers_by(112, 64, 40, 1);
  // With a fixed QP no picture is coded finer, so the reference alone makes the difference.
  const Settings settings{.preset = GENERATE(Preset::fast, Preset::medium), .low_latency = true, .qp = 28};
  const Encoded with = check_conformance(video, settings);
  const Encoded without = encode(video, without_long_term(settings));
  CHECK(100 * with.stream.size() < 95 * without.stream.size());
  CHECK(summed_psnr(with) > summed_psnr(without));
}

TEST_CASE("a fixed camera's background is coded finer, once in each GOP") {
  const Encoded encoded =
      encode(make_passers_by(112, 64, 104, 2),
             {.preset = Preset::fast, .tune = Tune::psnr, .low_latency = true, .gop = 48, .crf = 30});
  std::vector<std::int64_t> finer;
  for (const Packet& packet : encoded.packets) {
    if (packet.stats.qp < encoded.packets[0].stats.qp) finer.push_back(packet.stats.frame);
  }
  CHECK(finer == std::vector<std::int64_t>{8, 48, 96});
}

TEST_CASE("a window that comes back takes next to no bits, and no key picture wipes it") {
  const Video first = window_shown(96, 64, 6, 1);
  const Video second = window_shown(96, 64, 6, 20);
  const Video video = joined(joined(first, second), joined(first, second));
  const Settings settings{.preset = Preset::fast, .low_latency = true};
  const Encoded with = check_conformance(video, settings);
  CHECK(with.types() == "I" + std::string(23, 'P'));
  for (const int frame : {12, 18}) CHECK(8 * with.packets[frame].data.size() < with.packets[6].data.size());
  CHECK(encode(video, without_long_term(settings)).types() == "IPPPPPIPPPPPIPPPPPIPPPPP");
}

TEST_CASE("a new window is coded as finely as the key picture that it would have been") {
  const Video video = joined(window_shown(96, 64, GENERATE(5, 6, 7, 8), 1), window_shown(96, 64, 2, 20));
  const Settings settings{.preset = Preset::fast, .low_latency = true};
  const auto last_psnr = [&](const Settings& used) {
    return encode(video, used).packets.back().stats.psnr_y.value();
  };
  CHECK(last_psnr(settings) > last_psnr(without_long_term(settings)) - 1);
}

TEST_CASE("a moving camera's pictures are the same with long-term references allowed") {
  const Video video = make_video(GENERATE(Content::drift, Content::fast_motion), 96, 64, 16, 3);
  const Settings settings{.preset = GENERATE(Preset::fast, Preset::medium), .low_latency = true};
  const auto with = encode(video, settings).units();
  const auto without = encode(video, without_long_term(settings)).units();
  CHECK(std::equal(with.begin() + 1, with.end(), without.begin() + 1, without.end()));  // The SPS may differ.
}

TEST_CASE("some settings rule a long-term reference out") {
  const Video video = make_passers_by(64, 32, 12, 4);
  const Settings kinds[] = {{},
                            {.low_latency = true, .references = 1},
                            {.low_latency = true, .intra_refresh = true},
                            {.low_latency = true, .recovery_frames = 2}};
  const Settings& settings = kinds[GENERATE(range(0, 4))];
  CHECK((encode(video, settings).stream == encode(video, without_long_term(settings)).stream));
}

TEST_CASE("long-term references come and go with random scenes and settings", "[conformance]") {
  const int seed = GENERATE(range(0, 48));
  CAPTURE(seed);
  Random random(seed);
  const int width = 2 * random.between(16, 40);
  const int height = 2 * random.between(8, 24);
  Video video = make_passers_by(width, height, random.between(0, 14), seed);
  while (video.frames.size() < 40) {
    const int frames = random.between(1, 14);
    const int kind = random.between(0, 3);
    video = joined(video, kind == 0   ? make_passers_by(width, height, frames, seed)
                          : kind == 1 ? make_video(Content::fast_motion, width, height, frames, seed)
                                      : window_shown(width, height, frames, seed + 10 * kind));
  }
  Settings settings = random_settings(random);
  settings.low_latency = true;
  settings.bframes.reset();
  settings.scene_cuts = seed % 2 == 0;
  check_conformance(video, seed < 32 ? settings : as_hevc(settings), seed % 8 == 0);
}

TEST_CASE("a long-term reference outlasts frame_num, and is replaced", "[conformance]") {
  const Profile profile = GENERATE(Profile::baseline, Profile::high);
  check_conformance(make_passers_by(56, 32, 280, 5),
                    {.preset = Preset::fast, .profile = profile, .low_latency = true, .gop = 1000}, true);
}

}  // namespace
}  // namespace vpipe::test
