// A decoder's output must equal the encoder's reconstruction.

#include "tests/support/conformance.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

TEST_CASE("every QP, on every content", "[conformance]") {
  const int qp = GENERATE(range(0, kMaxQp + 1));
  const int content = GENERATE(range(0, kContents));
  CAPTURE(qp, content);
  const Video video = make_video(static_cast<Content>(content), 48, 32, 3, qp);
  check_conformance(video, {.qp = qp});
  check_conformance(video, {.profile = (qp + content) % 2 == 0 ? Profile::baseline : Profile::high,
                            .low_latency = true,
                            .qp = qp});
}

TEST_CASE("the slow preset's trials and trellis, at every QP", "[conformance]") {
  const int qp = GENERATE(range(0, kMaxQp + 1));
  CAPTURE(qp);
  for (const int content : {qp % kContents, (qp + 3) % kContents}) {
    Settings settings{.preset = Preset::slow, .profile = qp % 3 == 0 ? Profile::main : Profile::high};
    if (content % 2 == 0) settings.qp = qp;
    if (content % 2 != 0) settings.crf = qp;
    check_conformance(make_video(static_cast<Content>(content), 48, 32, 6, qp), settings);
  }
}

TEST_CASE("packets too large for their slots come out while long batches wait behind them", "[conformance]") {
  check_conformance(make_video(Content::noise, 32, 32, 200, 1),
                    {.preset = Preset::slow, .qp = 8, .bframes = GENERATE(0, 1)});
}

TEST_CASE("the smallest sizes, and those round a macroblock's", "[conformance]") {
  const int width = GENERATE(2, 4, 14, 16, 18, 34);
  const int height = GENERATE(2, 6, 16, 18, 30);
  CAPTURE(width, height);
  check_conformance(make_video(Content::patchwork, width, height, 3, width * height), {.crf = 20});
}

TEST_CASE("random sizes, lengths and settings", "[conformance]") {
  const int seed = GENERATE(range(0, 160));
  CAPTURE(seed);
  Random random(seed);
  const int frames = seed < 40 ? 1 + seed / 2 : random.between(1, 40);
  const int longest = 24 + 320 / (frames + 2);
  const int width = 2 * random.between(1, longest);
  const int height = 2 * random.between(1, longest * 2 / 3);
  const auto scene = [&](int length) {
    return make_video(static_cast<Content>(random.between(0, kContents - 1)), width, height, length,
                      seed + length);
  };
  const int cut = seed % 3 == 0 ? random.between(1, frames) : frames;
  const Video first = scene(cut);
  const Video video = joined(first, scene(frames - cut));
  check_conformance(video, with_random_structure(random_settings(random), random), seed % 4 == 0);
}

TEST_CASE("long, wide and tall videos", "[conformance]") {
  const Profile profile = GENERATE(Profile::baseline, Profile::high);
  // frame_num, the order count and every ring wrap.
  check_conformance(make_video(Content::patchwork, 48, 16, 300, 1), {.profile = profile, .gop = 1000});
  check_conformance(make_video(Content::fast_motion, 2200, 18, 4, 2), {.profile = profile});
  check_conformance(make_video(Content::fast_motion, 18, 1200, 4, 3), {.profile = profile, .qp = 33});
  // More macroblocks than a scan has threads.
  check_conformance(make_video(Content::patchwork, 416, 352, 3, 4), {.profile = profile});
}

TEST_CASE("every number of B-frames, with every preset's references", "[conformance]") {
  const int bframes = GENERATE(range(0, kMaxBFrames + 1));
  const auto preset = static_cast<Preset>((bframes + bframes / 4) % 4);
  CAPTURE(bframes);
  check_conformance(make_video(Content::drift, 64, 48, 2 * bframes + 6, bframes),
                    {.preset = preset, .bframes = bframes}, bframes % 4 == 3);
}

TEST_CASE("a picture has the slices that were asked for, or one for each row", "[conformance]") {
  const int slices = GENERATE(2, 3, 7, kMaxSlices);
  const auto content = GENERATE(Content::patchwork, Content::noise, Content::flat);
  const Settings kinds[] = {
      {.crf = 20}, {.profile = Profile::baseline, .crf = 20}, {.low_latency = true, .qp = 0}};
  Settings settings = kinds[GENERATE(0, 1, 2)];
  settings.slices = slices;
  CAPTURE(slices, content, settings.profile, settings.low_latency);
  const Video video = make_video(content, 48, 112, 4, slices);
  const Bytes stream = check_conformance(video, settings, slices == 3).stream;
  const auto is_slice = [](std::span<const std::uint8_t> unit) { return nal_type(unit) <= 5; };
  CHECK(std::ranges::count_if(nal_units(stream), is_slice) == 4 * std::min(slices, 7));
}

TEST_CASE("noise at QP 0 falls back to I_PCM, within the level's limit", "[conformance]") {
  const Video video = make_video(Content::noise, 128, 96, 2, 5);
  const Encoded encoded =
      check_conformance(video, {.profile = GENERATE(Profile::baseline, Profile::high), .qp = 0});
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    CHECK(encoded.packets[i].data.size() <= 8 * 6 * 3200 / 8);
    Bytes expected = video.frames[i];
    std::ranges::replace(expected, 0, 1);
    CHECK((encoded.reconstructions[i] == expected));
  }
}

TEST_CASE("a slice with too many bins for its bytes is padded with zero words", "[conformance]") {
  Video video = make_video(Content::flat, 256, 128, 1, 1);
  for (int i = 0; i < 256 * 128; ++i) video.frames[0][i] = (i + i / 256) % 2 == 0 ? 100 : 156;
  const Bytes stream = check_conformance(video, {.profile = Profile::main, .qp = 23}).stream;
  CHECK(Bytes(stream.end() - 6, stream.end()) == Bytes{0, 0, 3, 0, 0, 3});
}

}  // namespace
}  // namespace vpipe::test
