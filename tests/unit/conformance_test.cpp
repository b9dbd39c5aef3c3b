// A decoder's output must equal the encoder's reconstruction.

#include <cstdlib>
#include <fstream>

#include "support/catch.hpp"
#include "support/decoders.hpp"
#include "support/encoding.hpp"

namespace vpipe::test {
namespace {

/// Also appends the stream to the file that VPIPE_TEST_STREAMS names, to compare a GPU with the emulator.
/// NVDEC takes a third of a second to open, so it judges only some.
Encoded check_conformance(const Video& video, const Settings& settings, bool with_nvdec = false) {
  Encoded encoded = encode(video, settings);
  if (const char* path = std::getenv("VPIPE_TEST_STREAMS")) {
    std::ofstream(path, std::ios::binary | std::ios::app)
        << std::string(encoded.stream.begin(), encoded.stream.end());
  }
  REQUIRE(encoded.reconstructions.size() == video.frames.size());
  std::vector judges{decode_with_ffmpeg};
  if (!has_b_slices(encoded.stream)) {
    judges.push_back(decode_with_openh264);
  } else if (with_nvdec && !why_not_nvdec(video.format.width, video.format.height)) {
    judges.push_back(decode_with_nvdec);
  }
  for (const auto decode : judges) {
    std::size_t frame = 0;
    decode(encoded.stream, [&](const Bytes& picture) {
      const Bytes& expected = encoded.reconstructions.at(frame);
      CAPTURE(frame, decode == decode_with_ffmpeg);
      REQUIRE(picture.size() == expected.size());
      const std::size_t first_difference = std::ranges::mismatch(picture, expected).in1 - picture.begin();
      REQUIRE(first_difference == picture.size());
      ++frame;
    });
    REQUIRE(frame == video.frames.size());
  }
  return encoded;
}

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
  check_conformance(video, random_settings(random), seed % 4 == 0);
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
  const auto preset = static_cast<Preset>(bframes % 3);
  CAPTURE(bframes);
  check_conformance(make_video(Content::drift, 64, 48, 2 * bframes + 6, bframes),
                    {.preset = preset, .bframes = bframes}, bframes % 4 == 3);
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
