// One stream on several GPUs. Here they are one GPU named several times, so these run on a real one too.

#include <future>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/gop_parallel.hpp"
#include "tests/support/warnings.hpp"

namespace vpipe::test {
namespace {

/// Runs of 32 frames, and little work for each.
Settings with_shards(int hands) {
  return {.preset = Preset::fast, .gop = 16, .reconstruction = true, .gpus = std::vector(hands, 0)};
}

Video with_random_cuts(int frames, Random& random) {
  const auto scene = [&](int most) {
    const auto content = static_cast<Content>(random.between(0, kContents - 1));
    return make_video(content, 32, 18, random.between(1, most), random.between(0, 999));
  };
  Video video = scene(std::min(frames, 40));
  while (std::ssize(video.frames) < frames) video = joined(video, scene(40));
  video.frames.resize(frames);
  return video;
}

TEST_CASE("a GOP-parallel stream is one GPU's stream with a key frame at the start of each chunk") {
  const int seed = GENERATE(range(0, 8));
  Random random(seed);
  Settings settings = random_settings(random);
  while (obstacle_to_dealing(settings)) settings = random_settings(random);
  settings.gop = std::array{1, 2, 5, 11, 17, 32, 33, 40}.at(seed);
  if (seed % 3 == 1) settings = as_hevc(settings);
  settings.reconstruction = true;
  const int run = chunk_of(settings.gop);
  const Video video = with_random_cuts(run * random.between(2, 3) + random.between(-1, 9), random);
  std::vector<bool> forced(video.frames.size());
  for (int i = 0; i < 3; ++i) forced[random.between(0, static_cast<int>(forced.size()) - 1)] = true;
  forced[run - 1] = seed % 2 == 0;  // Two IDR pictures in a row, from two GPUs.
  CAPTURE(seed, settings.gop, video.frames.size());

  Encoder alone(video.format, settings);
  const Encoded expected =
      run_directed(alone, video, [&](std::size_t i) { return Directions{.idr = forced[i] || i % run == 0}; });
  settings.gpus.resize(random.between(2, 4));
  Encoder parallel(video.format, settings);
  const Encoded encoded =
      run_directed(parallel, video, [&](std::size_t i) { return Directions{.idr = forced[i]}; });
  require_same_packets(encoded, expected, run);
  require_conformance(encoded, video);
}

TEST_CASE("a cut in a chunk's second frame is passed over, whatever that GPU coded before") {
  const Video still = make_video(Content::drift, 32, 32, 1, 1);
  Video video = still;
  video.frames.resize(65, still.frames[0]);
  video = joined(video, make_video(Content::noise, 32, 32, 2, 2));
  CHECK(encode(video, with_shards(1)).types().substr(64, 2) == "II");
  const Encoded by_two = encode(video, with_shards(2));
  CHECK(by_two.types()[65] != 'I');
  CHECK((by_two.stream == encode(video, with_shards(3)).stream));
}

TEST_CASE("every GPU takes a whole run, and a bounded number of frames more, before any packet is received") {
  Settings settings = with_shards(2);
  settings.gop = 150;  // More than one stream holds.
  const Video video = make_video(Content::flat, 16, 16, 301, 1);
  Encoder encoder(video.format, settings);
  for (std::size_t i = 0; i < 300; ++i) REQUIRE(encoder.try_submit({video.picture(i)}));
  std::size_t frames = 300;
  while (encoder.try_submit({video.picture(300)})) ++frames;
  CHECK(encoder.full());
  CHECK_FALSE(encoder.wait_for_room(std::chrono::milliseconds(1)));
  CHECK(frames <= 2 * (150 + 131));
  CHECK(encoder.receive().value().stats.frame == 0);
  CHECK(encoder.try_submit({video.picture(300)}));
}

TEST_CASE("a GOP-parallel stream's bytes do not depend on how it is fed and drained") {
  Settings settings = with_shards(2);
  settings.qp = 30;
  settings.bframes = 0;  // The fewest frames held, so that it fills.
  settings.profile = Profile::baseline;
  const Video video = make_video(Content::drift, 16, 16, 150, 3);
  const Encoded expected = encode(video, settings);
  Encoder encoder(video.format, settings);
  Encoded encoded;
  const auto feed = [&] {
    for (std::size_t i = 0; i < video.frames.size(); ++i) {
      const MutablePicture slot = encoder.borrow();
      for (int plane = 0; plane < 3; ++plane) {
        const int side = plane == 0 ? 16 : 8;
        for (int y = 0; y < side; ++y) std::copy_n(video.picture(i)[plane].row(y), side, slot[plane].row(y));
      }
      encoder.commit(10 * static_cast<std::int64_t>(i));
    }
    encoder.finish();
  };
  SECTION("a callback") {
    encoder.set_callback([&](const Packet& packet) { encoded.add(packet, video.format); });
    feed();
    encoder.wait();
  }
  SECTION("two threads") {
    const auto feeding = std::async(std::launch::async, feed);
    while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
  }
  CHECK(encoder.drained());
  require_same_packets(encoded, expected, 32);
}

TEST_CASE(
    "flush and a receive on the feeding thread cut a GOP-parallel stream's look-ahead short as they do "
    "one's") {
  const Video video = make_video(Content::drift, 32, 16, 72, 5);
  const auto run_with = [&](int hands, std::size_t last_wait) {
    Encoder encoder(video.format, with_shards(hands));
    Encoded encoded;
    for (std::size_t i = 0; i < video.frames.size(); ++i) {
      encoder.submit({video.picture(i), static_cast<std::int64_t>(i * i)});
      if (i == 37) encoder.flush();
      if (i != 0 && i != 37 && i != last_wait) continue;
      while (encoded.packets.size() <= i) encoded.add(encoder.receive().value(), video.format);
      CHECK_FALSE(encoder.try_receive());
      CHECK_FALSE(encoder.drained());
    }
    encoder.finish();
    CHECK(thrown<UsageError>([&] { encoder.submit({video.picture(0)}); }).ends_with("after finish()"));
    while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
    return encoded;
  };
  require_same_packets(run_with(2, 44), run_with(1, 44), 32);
  require_same_packets(run_with(2, 66), run_with(3, 66), 32);  // A run that has ended keeps its look-ahead.
}

TEST_CASE("a GOP-parallel stream's callback has had all that was flushed when wait returns") {
  const Video video = make_video(Content::flat, 16, 16, 35, 1);
  Encoder encoder(video.format, with_shards(2));
  std::atomic<int> packets = 0;
  encoder.set_callback([&](const Packet& /*packet*/) { ++packets; });
  for (std::size_t i = 0; i < 35; ++i) encoder.submit({video.picture(i)});
  encoder.flush();
  encoder.wait();
  CHECK(packets == 35);
}

TEST_CASE("a GOP-parallel stream keeps each frame's QP map, SEI and times") {
  const Video video = make_video(Content::drift, 32, 16, 40, 7);
  const std::array<float, 2> offsets{-9, 6};
  const Bytes payload(20, 7);
  const std::array messages{Sei{payload}};
  const auto run_with = [&](int hands) {
    Encoder encoder(video.format, with_shards(hands));
    return run_directed(encoder, video, [&](std::size_t i) {
      return i % 3 == 0 ? Directions{.qp_offsets = offsets, .sei = messages} : Directions{};
    });
  };
  require_same_packets(run_with(2), run_with(1), 32);
}

TEST_CASE("cancelling a GOP-parallel stream wakes both sides, and it closes with frames in flight") {
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  Encoder encoder(video.format, with_shards(2));
  const bool feeds = GENERATE(false, true);
  auto blocked = std::async(std::launch::async, [&] {
    return thrown([&] {
      while (feeds) encoder.submit({video.picture(0)});
      return encoder.receive();
    });
  });
  while (feeds && !encoder.full()) std::this_thread::yield();
  encoder.cancel();
  CHECK(blocked.get() == "the encoder was cancelled");
  const auto take_what_was_finished = [&] {
    while (encoder.try_receive()) {
    }
  };
  CHECK(thrown(take_what_was_finished) == "the encoder was cancelled");
}

TEST_CASE("what cannot be shared among GPUs is refused, with the reason") {
  const auto refusal = [](Settings settings) {
    settings.gpus = {0, 0};
    return thrown<UsageError>([&] { return Encoder({16, 16}, settings); });
  };
  CHECK(refusal({.low_latency = true}).find("low_latency") != std::string::npos);
  CHECK(refusal({.low_latency = true, .intra_refresh = true}).find("intra_refresh") != std::string::npos);
  CHECK(refusal({.bitrate = 100'000}).find("bitrate") != std::string::npos);
  CHECK(refusal({.maxrate = 100'000}).find("maxrate") != std::string::npos);
  CHECK(thrown<UsageError>([] { validate(Settings{.gpus = {0, -1}}); }).ends_with("not -1"));
  CHECK(thrown<UsageError>([] { validate(with_shards(kMaxGpus + 1)); }).ends_with("not 65"));
  CHECK(thrown([] { return Encoder({16, 16}, {.gpus = {0, 999}}); }) == probe_gpu(999).description);

  Encoder encoder({16, 16}, with_shards(2));
  CHECK(encoder.device() == "cuda:0");
  CHECK(thrown<UsageError>([&] { encoder.add_stage({"logo", [](const StageBatch&) {}}); }).ends_with("gpus"));
  CHECK(thrown<UsageError>([&] { encoder.set_bitrate({.bitrate = 100'000}); }) != "none");
  CHECK(thrown<UsageError>([&] { encoder.invalidate(0); }) != "none");
}

TEST_CASE("a GOP-parallel stream warns once of clipping, and names the frame by its number in the video") {
  std::vector<float> samples(256, 0.5F);
  const FrameFormat format{
      .pixels = PixelFormat::grey, .width = 16, .height = 16, .samples = SampleType::float32};
  Warnings warnings;
  Encoder encoder({16, 16}, with_shards(2));
  for (int i = 0; i < 66; ++i) {
    if (i == 35) samples.assign(256, 200.0F);
    encoder.submit(
        {.planes = {{{reinterpret_cast<const std::uint8_t*>(samples.data()), 64}}}, .format = format});
  }
  encoder.finish();
  while (encoder.receive()) {
  }
  CHECK(warnings.count("NaN or outside") == 1);
  CHECK(warnings.count("of frame 3") + warnings.count("of frame 4") == 1);
  CHECK(warnings.count("of frame 3 ") + warnings.count("of frame 4 ") == 0);
}

}  // namespace
}  // namespace vpipe::test
