// The GPU encoder through the public API.

#include <cmath>
#include <future>
#include <utility>

#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {
namespace {

std::string key_frames(const Encoded& encoded) {
  std::string marks = encoded.types();
  std::ranges::replace_if(
      marks, [](char type) { return type != 'I'; }, '.');
  return marks;
}

TEST_CASE("with no B-frames, every frame comes out in order, with its type, QP and headers") {
  const Encoded encoded =
      encode(make_video(Content::drift, 48, 32, 30, 1), {.qp = 30, .gop = 12, .bframes = 0});
  CHECK(encoded.types() == "IPPPPPPPPPPPIPPPPPPPPPPPIPPPPP");
  std::vector<int> expected_units;
  for (int i = 0; const Packet& packet : encoded.packets) {
    CHECK(packet.stats.frame == i);
    CHECK(packet.pts == 10 * i);
    CHECK(packet.dts == packet.pts);
    CHECK(packet.keyframe == (i++ % 12 == 0));
    CHECK(packet.stats.qp == (packet.keyframe ? 27 : 30));
    if (packet.keyframe) expected_units.insert(expected_units.end(), {7, 8});
    expected_units.push_back(packet.keyframe ? 5 : 1);
  }
  std::vector<int> units;
  for (const auto unit : nal_units(encoded.stream)) units.push_back(nal_type(unit));
  CHECK(units == expected_units);
}

TEST_CASE("a scene cut starts a GOP, and steady noise or motion does not") {
  const Video cut =
      joined(make_video(Content::drift, 128, 96, 3, 1), make_video(Content::drift, 128, 96, 6, 9));
  const Encoded encoded = encode(cut, {.gop = 5});
  CHECK(key_frames(encoded) == "I..I....I");
  for (const Packet& packet : encoded.packets) CHECK(packet.stats.scene_cut == (packet.stats.frame == 3));
  CHECK(key_frames(encode(make_video(Content::noise, 64, 64, 4, 1), {})) == "I...");
  CHECK(key_frames(encode(make_video(Content::fast_motion, 256, 192, 4, 1), {})) == "I...");
}

TEST_CASE("prediction pays: a still picture is skipped, and a moving one costs a fraction of a key frame") {
  const Video picture = make_video(Content::drift, 160, 96, 1, 2);
  const Encoded still = encode(joined(joined(picture, picture), picture), {.qp = 26});
  CHECK(still.packets[2].data.size() < 16);
  const int seed = GENERATE(1, 2, 3);
  const Encoded moving = encode(make_video(Content::drift, 160, 96, 3, seed), {.qp = 26});
  CHECK(moving.packets[2].data.size() < moving.packets[0].data.size() / 6);
  CHECK(moving.packets[2].stats.psnr_y > 35);
}

TEST_CASE("a higher QP gives fewer bytes and a lower PSNR, which is the reconstruction's") {
  const Video video = make_video(Content::patchwork, 70, 50, 2, 3);
  std::size_t bytes = SIZE_MAX;
  double psnr = 100;
  for (const int qp : {10, 20, 30, 40, 50}) {
    const Encoded encoded = encode(video, {.qp = qp});
    double error = 0;
    for (int i = 0; i < 70 * 50; ++i)
      error += std::pow(video.frames[1][i] - encoded.reconstructions[1][i], 2);
    const double reported = encoded.packets[1].stats.psnr_y.value();
    CHECK(std::abs(reported - 10 * std::log10(255.0 * 255 * 70 * 50 / error)) < 1e-9);
    CHECK(reported < std::exchange(psnr, reported));
    CHECK(encoded.stream.size() < std::exchange(bytes, encoded.stream.size()));
  }
}

TEST_CASE("streams give the same bytes batched as alone") {
  std::vector<Video> videos(7);
  std::vector<std::future<Encoded>> together;
  for (int i = 0; i < 7; ++i)
    videos[i] = make_video(static_cast<Content>(i % kContents), 20 + 14 * i, 70 - 8 * i, 20, i);
  const int seed = GENERATE(0, 100, 200);
  CAPTURE(seed);
  const auto settings = [&](int i) {
    Random random(seed + i);
    return random_settings(random);
  };
  together.reserve(videos.size());
  for (int i = 0; i < 7; ++i)
    together.push_back(std::async(std::launch::async, encode, videos[i], settings(i)));
  for (auto& encoded : together) encoded.wait();
  for (int i = 0; i < 7; ++i) CHECK((together[i].get().stream == encode(videos[i], settings(i)).stream));
}

TEST_CASE("the CPU stages denoise, and give the GPU's costs and cuts") {
  const Video video =
      joined(make_video(Content::patchwork, 90, 62, 3, 4), make_video(Content::drift, 90, 62, 3, 5));
  const Settings settings{.denoise = 4, .statistics = true, .reconstruction = true};
  Encoder encoder(video.format, settings, echo_codec(video.format));
  const Encoded cpu = run(encoder, video, [&](std::size_t i) { return Frame{video.picture(i)}; });
  const Encoded gpu = encode(video, settings);
  CHECK(encoder.device() == "cpu");
  CHECK((cpu.reconstructions != video.frames));
  for (const Packet& packet : gpu.packets) {
    const FrameStats& twin = cpu.packets.at(packet.stats.frame).stats;
    CHECK(twin.cost.value() == packet.stats.cost.value());
    CHECK(twin.scene_cut == packet.stats.scene_cut);
    CHECK(!twin.gpu_interval);
    CHECK(!twin.gpu_us);
  }
}

TEST_CASE("the block search gives its twin's costs over several tiles, and where vectors tie") {
  const auto content = GENERATE(Content::fast_motion, Content::binary, Content::flat);
  const Video video = make_video(content, 272, 144, 2, 5);
  const Settings settings{.preset = Preset::ultrafast, .low_latency = true, .qp = 51, .statistics = true};
  Encoder on_cpu(video.format, settings, echo_codec(video.format));
  const Encoded twin = run(on_cpu, video, [&](std::size_t i) {
    return Frame{video.picture(i), static_cast<std::int64_t>(i)};
  });
  CHECK(encode(video, settings).packets[1].stats.cost.value() == twin.packets[1].stats.cost.value());
}

TEST_CASE("the PSNR is measured only if it is asked for, and asking changes no byte") {
  const Video video = make_video(Content::drift, 64, 48, 9, 1);
  std::vector<Bytes> streams;
  for (const bool asks : {false, true}) {
    Encoder encoder(video.format, {.preset = Preset::fast, .statistics = asks});
    const Encoded encoded = run(encoder, video, [&](std::size_t i) {
      return Frame{video.picture(i), static_cast<std::int64_t>(i)};
    });
    for (const Packet& packet : encoded.packets) CHECK(packet.stats.psnr_y.has_value() == asks);
    streams.push_back(encoded.stream);
  }
  CHECK((streams[0] == streams[1]));
}

TEST_CASE("frames' GPU intervals follow each other with no gap") {
  const Encoded encoded = encode(make_video(Content::drift, 32, 32, 20, 1), {});
  GpuInterval last = encoded.packets[0].stats.gpu_interval.value();
  for (const Packet& packet : encoded.packets) {
    const GpuInterval interval = packet.stats.gpu_interval.value();
    const GpuClocks expected = interval.end.elapsed_ns == last.end.elapsed_ns ? last.begin : last.end;
    CHECK(interval.begin.elapsed_ns == expected.elapsed_ns);
    CHECK(interval.begin.busy_ns == expected.busy_ns);
    CHECK(interval.end.busy_ns > interval.begin.busy_ns);
    CHECK(interval.end.busy_ns - interval.begin.busy_ns <=
          interval.end.elapsed_ns - interval.begin.elapsed_ns);
    CHECK(packet.stats.stages.entropy_us > 0);
    CHECK(packet.stats.gpu_us > packet.stats.stages.entropy_us);
    last = interval;
  }
}

TEST_CASE("the ring is bounded, and an encoder can be dropped or cancelled with frames in flight") {
  const Video video = make_video(Content::drift, 32, 32, 1, 1);
  const bool low_latency = GENERATE(true, false);
  Encoder encoder(video.format, {.low_latency = low_latency});
  int taken = 0;
  while (taken < 1000 && encoder.try_submit({video.picture(0)})) ++taken;
  CHECK(taken == (low_latency ? 12 : 118));
  auto blocked = std::async(std::launch::async, [&] { encoder.submit({video.picture(0)}); });
  encoder.cancel();
  CHECK_THROWS_AS(blocked.get(), Error);
}

TEST_CASE("a borrowed slot gives the bytes of a submitted frame") {
  const Video video = make_video(Content::patchwork, 50, 34, 3, 1);
  Encoder encoder(video.format, {});
  Encoded encoded;
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    copy_picture(video.picture(i), encoder.borrow(), 50, 34);
    encoder.commit(0);
  }
  encoder.finish();
  while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
  CHECK((encoded.stream == encode(video, {}).stream));
}

TEST_CASE("a thread that waits for each frame's packet gets it, without the look-ahead") {
  const Video video = make_video(Content::patchwork, 50, 34, 6, 1);
  const Settings settings{.low_latency = GENERATE(true, false), .reconstruction = true};
  Encoder encoder(video.format, settings);
  Encoded encoded;
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    encoder.submit({video.picture(i)});
    encoded.add(encoder.receive().value(), video.format);
  }
  CHECK(encoded.types() == "IPPPPP");
  std::vector<Bytes> decoded;
  decode_with_ffmpeg(encoded.stream, [&](const Bytes& picture) { decoded.push_back(picture); });
  CHECK((decoded == encoded.reconstructions));
  CHECK((encoded.stream == encode(video, settings).stream) == settings.low_latency);
}

TEST_CASE("wrong formats, settings and calls are refused") {
  const VideoFormat format{.width = 16, .height = 16};
  CHECK_THROWS_AS(Encoder({.width = 15, .height = 16}, {}), Error);
  CHECK_THROWS_AS(Encoder({.width = 8192, .height = 8192}, {}), Error);
  CHECK_THROWS_AS(Encoder(format, {.qp = 52}), UsageError);
  CHECK_THROWS_AS(Encoder(format, {.gop = 0}), UsageError);
  CHECK_THROWS_AS(Encoder(format, {.gpu = 99}), Error);
  Encoder encoder(format, {});
  CHECK_THROWS_AS(encoder.submit({}), UsageError);
  CHECK_THROWS_AS(encoder.commit(0), UsageError);
  encoder.finish();
  CHECK(!encoder.receive());
  CHECK_THROWS_AS(encoder.borrow(), UsageError);
}

}  // namespace
}  // namespace vpipe::test
