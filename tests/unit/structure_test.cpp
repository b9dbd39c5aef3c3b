// The settings that bound a stream's delay, its picture types and its QPs.

#include <future>

#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {
namespace {

TEST_CASE("each packet comes once the frame that is `delay` later has been submitted") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  Random random(seed);
  Settings settings = with_random_structure(random_settings(random), random);
  if (!settings.low_latency && seed % 4 != 0) settings.look_ahead = random.between(0, 9);
  const Video video = make_video(Content::patchwork, 32, 32, 30, seed);
  Encoder encoder(video.format, settings);
  const int delay = encoder.delay();
  if (settings.look_ahead) CHECK(delay <= settings.bframes.value_or(7) + *settings.look_ahead);
  if (settings.low_latency) CHECK(delay == 0);

  // On the thread that feeds, `receive` would cut the look-ahead short.
  const auto comes = [&] { return encoder.receive_for(std::chrono::seconds(60)).has_value(); };
  for (int i = 0; i < delay + 20; ++i) {
    encoder.submit({video.picture(i % 30), i});
    if (i >= delay) REQUIRE(std::async(std::launch::async, comes).get());
  }
}

TEST_CASE("without scene cuts and B-adapt, the pattern is fixed") {
  const Video video =
      joined(make_video(Content::drift, 64, 48, 6, 1), make_video(Content::noise, 64, 48, 7, 2));
  Settings settings{.preset = Preset::fast, .gop = 10, .bframes = 2};
  CHECK(encode(video, settings).types()[6] == 'I');
  settings.scene_cuts = settings.b_adapt = false;
  CHECK(encode(video, settings).types() == "IBBPBBPBBPIBP");
}

TEST_CASE("a short look-ahead keeps about the quality of the preset's own") {
  const Video video = make_video(Content::drift, 96, 64, 33, 1);
  const auto psnr_with = [&](std::optional<int> look_ahead) {
    double sum = 0;
    for (const Packet& packet :
         encode(video, {.preset = Preset::fast, .bframes = 3, .look_ahead = look_ahead}).packets)
      sum += packet.stats.psnr_y.value() / 33;
    return sum;
  };
  const double usual = psnr_with({});
  for (const int look_ahead : {0, 4, 12}) CHECK(std::abs(psnr_with(look_ahead) - usual) < 2);
}

TEST_CASE("the limits hold a QP that a bitrate would take past them") {
  const auto [bitrate, qp] = GENERATE(std::pair(20'000, 32), std::pair(50'000'000, 28));
  const Video video = make_video(Content::noise, 64, 48, 8, 1);
  const Encoded encoded =
      encode(video, {.preset = Preset::fast, .bitrate = bitrate, .min_qp = 28, .max_qp = 32});
  for (const Packet& packet : encoded.packets) CHECK(packet.stats.qp == qp);
}

TEST_CASE("a VBV goes past the highest QP where it must, and an average does not") {
  const Video video = make_video(Content::drift, 96, 64, 30, 1);
  Settings settings{.preset = Preset::fast, .maxrate = 30'000, .bufsize = 15'000};
  settings.bframes = GENERATE(0, 3);
  if (GENERATE(false, true)) {
    settings.bitrate = 25'000;
  } else {
    settings.crf = 12;
  }
  const auto worst = [&](const Video& frames) {
    std::pair<double, int> result{100, 0};
    for (const Packet& packet : encode(frames, settings).packets)
      result = {std::min(result.first, packet.stats.psnr_y.value()),
                std::max(result.second, packet.stats.qp.value())};
    return result;
  };
  const double unbounded_psnr = worst(video).first;
  settings.max_qp = 15;
  const auto [psnr, qp] = worst(video);
  CHECK(qp > 15);
  CHECK(psnr > unbounded_psnr - 2);

  settings.maxrate = settings.bufsize = 20'000'000;
  CHECK(worst(make_video(Content::noise, 64, 48, 20, 1)).second == 15);
}

TEST_CASE("the parameter sets are those before a key frame, with the level that was asked for") {
  const Video video = make_video(Content::flat, 352, 288, 1, 1);
  Settings settings{.preset = Preset::fast, .maxrate = 300'000, .bufsize = 40'000, .level = 31};
  const Bytes sets = parameter_sets(video.format, settings);
  CHECK(nal_units(sets).size() == 2);
  CHECK(sets[7] == 31);
  CHECK(std::equal(sets.begin(), sets.end(), encode(video, settings).stream.begin()));
  settings.level = 10;
  CHECK(thrown<UsageError>([&] { return Encoder(video.format, settings); }) ==
        "this size, frame rate, bitrate and DPB need level 1.3, not 1.0");
}

TEST_CASE("settings of structure that cannot be are refused") {
  for (const Settings& settings :
       {Settings{.look_ahead = 49}, Settings{.low_latency = true, .look_ahead = 1}, Settings{.b_layers = 0},
        Settings{.references = 0}, Settings{.i_qp = 20}, Settings{.qp = 20, .b_qp = 52},
        Settings{.min_qp = 30, .max_qp = 29}, Settings{.level = 14}, Settings{.refresh_frames = 0},
        Settings{.vui = {.video_format = 6}}, Settings{.idr_pic_id = -1}})
    CHECK_THROWS_AS(validate(settings), UsageError);
}

}  // namespace
}  // namespace vpipe::test
