// HEVC: the decoders' output must equal the reconstruction, and in a lossless stream the source.

#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

constexpr Standard kHevc = Standard::hevc;

Video random_scenes(Random& random, int frames, int longest, int seed) {
  const int width = 2 * random.between(1, longest);
  const int height = 2 * random.between(1, longest * 3 / 4);
  const auto scene = [&](int length) {
    return make_video(static_cast<Content>(random.between(0, kContents - 1)), width, height, length,
                      seed + length);
  };
  const int cut = seed % 3 == 0 ? random.between(1, frames) : frames;
  const Video first = scene(cut);
  return joined(first, scene(frames - cut));
}

bool names(const std::string& message, const char* part) {
  UNSCOPED_INFO(message);
  return message.find(part) != std::string::npos;
}

double hevc_psnr(const Encoded& encoded) {
  double sum = 0;
  for (const Packet& packet : encoded.packets) sum += packet.stats.psnr_y.value();
  return sum / static_cast<double>(encoded.packets.size());
}

TEST_CASE("HEVC at every QP, on every content", "[conformance][hevc]") {
  const int qp = GENERATE(range(0, kMaxQp + 1));
  for (int i = 0; i < 3; ++i) {
    const int content = (qp + 2 * i) % kContents;
    CAPTURE(qp, content, i);
    const Video video = make_video(static_cast<Content>(content), 80, 64, 3, qp);
    check_conformance(i == 2 ? deepened(video, 10, qp) : video,
                      {.low_latency = i == 1, .qp = qp, .codec = kHevc});
  }
}

TEST_CASE("HEVC at the smallest sizes, and those round a CTU's", "[conformance][hevc]") {
  const int width = GENERATE(2, 16, 18, 34, 62, 66, 130);
  const int height = GENERATE(2, 18, 48, 66);
  CAPTURE(width, height);
  check_conformance(make_video(Content::patchwork, width, height, 3, width * height),
                    {.crf = 20, .codec = kHevc});
}

TEST_CASE("HEVC with random sizes, depths, lengths and settings", "[conformance][hevc]") {
  const int seed = GENERATE(range(0, 96));
  CAPTURE(seed);
  Random random(seed);
  const int frames = seed < 32 ? 1 + seed / 4 : random.between(1, 24);
  Video video = random_scenes(random, frames, 28 + 320 / (frames + 2), seed);
  if (seed % 4 == 1) video = deepened(video, 10, seed);
  if (seed % 11 == 2) video = greyed(video);
  check_conformance(video, as_hevc(with_random_structure(random_settings(random), random)));
}

TEST_CASE("HEVC of sizes that NVDEC takes", "[conformance][hevc]") {
  const int seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  Random random(seed);
  Video video = make_video(seed % 2 == 0 ? Content::patchwork : Content::fast_motion,
                           2 * random.between(72, 110), 2 * random.between(72, 90), 6, seed);
  if (seed / 2 % 2 == 1) video = deepened(video, 10, seed);
  const Settings settings =
      seed % 3 == 1 ? Settings{.codec = kHevc, .lossless = true} : as_hevc(random_settings(random));
  check_conformance(video, settings, true);
}

TEST_CASE("long, wide and tall HEVC", "[conformance][hevc]") {
  // The order count and every ring wrap.
  check_conformance(make_video(Content::patchwork, 48, 16, 300, 1), {.gop = 1000, .codec = kHevc});
  check_conformance(make_video(Content::fast_motion, 2200, 18, 4, 2), {.codec = kHevc});
  check_conformance(make_video(Content::fast_motion, 18, 1200, 4, 3), {.qp = 33, .codec = kHevc});
  // Several areas of the mode decision, each way.
  check_conformance(make_video(Content::drift, 416, 352, 3, 4), {.preset = Preset::fast, .codec = kHevc});
  // More CTUs than a scan has threads.
  check_conformance(make_video(Content::flat, 16 * 1040, 66, 1, 5),
                    {.preset = Preset::ultrafast, .codec = kHevc});
}

TEST_CASE("HEVC with every number of B-frames", "[conformance][hevc]") {
  const int bframes = GENERATE(range(0, kMaxBFrames + 1));
  CAPTURE(bframes);
  check_conformance(
      make_video(Content::drift, 64, 48, 2 * bframes + 6, bframes),
      {.preset = static_cast<Preset>(bframes % 4), .bframes = bframes, .b_adapt = false, .codec = kHevc});
}

TEST_CASE("HEVC follows a QP map that jumps between the limits", "[conformance][hevc]") {
  const int seed = GENERATE(range(0, 6));
  CAPTURE(seed);
  Random random(seed);
  const Video shallow = make_video(seed < 3 ? Content::patchwork : Content::drift, 160, 96, 4, seed);
  const Video video = seed % 2 == 0 ? shallow : deepened(shallow, 10, seed);
  Encoder encoder(video.format, {.qp = 26, .reconstruction = true, .codec = kHevc});
  std::vector<float> offsets(60);
  const Encoded encoded = run_directed(encoder, video, [&](std::size_t) {
    for (std::size_t i = 0; i < offsets.size(); ++i)
      offsets[i] = i / 10 % 2 == 1 ? offsets[i - 10]
                   : i % 2 == 1    ? offsets[i - 1]
                                   : 13.0F * static_cast<float>(random.between(-2, 2));
    return Directions{.qp_offsets = offsets};
  });
  require_conformance(encoded, video);
}

TEST_CASE("HEVC weights the P pictures of a fade", "[conformance][hevc]") {
  const int kind = GENERATE(0, 1, 2, 3);
  CAPTURE(kind);
  const auto p_bytes = [&](Content content, bool low_latency) {
    Video video = make_video(content, 128, 96, 7, 1);
    if (kind == 1) video = deepened(video, 10, 1);
    if (kind == 2) video = greyed(video);
    const Encoded encoded = check_conformance(video, {.low_latency = low_latency,
                                                      .qp = 28,
                                                      .bframes = 0,
                                                      .references = kind == 3 ? 2 : 1,
                                                      .codec = kHevc});
    return static_cast<double>(encoded.stream.size() - encoded.packets[0].data.size());
  };
  // With low latency there are no weights, which makes a difference only in a fade.
  CHECK(p_bytes(Content::fade, false) / p_bytes(Content::fade, true) < 0.85);
  CHECK(p_bytes(Content::drift, false) / p_bytes(Content::drift, true) > 0.85);
}

TEST_CASE("lossless HEVC decodes to its source", "[conformance][hevc]") {
  const int seed = GENERATE(range(0, 28));
  CAPTURE(seed);
  Random random(seed);
  Video video = make_video(static_cast<Content>(seed % kContents), 2 * random.between(1, 50),
                           2 * random.between(1, 40), random.between(1, 6), seed);
  const int kind = seed / kContents;
  if (kind % 2 == 1) video = deepened(video, kind == 1 ? 10 : 12, seed);
  if (kind >= 2) video = greyed(video);
  const Settings settings{.preset = static_cast<Preset>(seed % 4),
                          .low_latency = seed % 5 == 0,
                          .codec = kHevc,
                          .lossless = true};
  CHECK((check_conformance(video, settings).reconstructions == video.frames));
}

TEST_CASE("HEVC holds the worst pictures, whose bins overflow their pool", "[conformance][hevc]") {
  Video video = make_video(Content::noise, 128, 128, 2, 5);
  for (Bytes& frame : video.frames)
    std::ranges::for_each(frame, [](std::uint8_t& sample) { sample = sample < 128 ? 0 : 255; });
  const int bit_depth = GENERATE(8, 10, 12);
  CAPTURE(bit_depth);
  if (bit_depth > 8) video = deepened(video, bit_depth, 1);
  if (bit_depth == 12) video = greyed(video);
  if (bit_depth < 12) check_conformance(video, {.qp = 0, .codec = kHevc});
  CHECK((check_conformance(video, {.codec = kHevc, .lossless = true}).reconstructions == video.frames));
}

TEST_CASE("HEVC takes fewer bits than H.264 for more quality, and ten bits take no more than eight",
          "[hevc]") {
  const Video video = make_video(Content::drift, 192, 128, 17, 3);
  const Encoded h264 = encode(video, {.tune = Tune::psnr, .qp = 34});
  const Encoded hevc = encode(video, {.tune = Tune::psnr, .qp = 34, .codec = kHevc});
  const Encoded deep = encode(deepened(video, 10, 1), {.tune = Tune::psnr, .qp = 34, .codec = kHevc});
  CHECK(hevc.stream.size() < h264.stream.size());
  CHECK(hevc_psnr(hevc) > hevc_psnr(h264));
  CHECK(deep.stream.size() < hevc.stream.size() * 105 / 100);
  CHECK(hevc_psnr(deep) > hevc_psnr(hevc) - 0.2);
}

TEST_CASE("HEVC's finest QPs leave flat chroma as it is", "[hevc]") {
  const int qp = GENERATE(0, 2, 4);
  CAPTURE(qp);
  Video video = make_video(Content::drift, 64, 48, 4, 1);
  for (Bytes& frame : video.frames) std::fill(frame.begin() + 64 * 48, frame.end(), 116);
  const Encoded encoded = encode(video, {.tune = Tune::psnr, .low_latency = true, .qp = qp, .codec = kHevc});
  for (const Bytes& picture : encoded.reconstructions)
    CHECK(std::count(picture.begin() + 64 * 48, picture.end(), 116) == 64 * 24);
  CHECK(hevc_psnr(encoded) > 55);
}

TEST_CASE("HEVC declares the lowest level, and the High tier only for a rate that needs it", "[hevc]") {
  // general_tier_flag and general_level_idc, which in a VPS follow four emulation-prevention bytes.
  const auto declared = [](VideoFormat format, Settings settings) {
    settings.codec = kHevc;
    Bytes vps = parameter_sets(format, settings);
    for (std::size_t i = 6; i + 2 < vps.size(); ++i) {
      if (vps[i] == 0 && vps[i + 1] == 0 && vps[i + 2] == 3)
        vps.erase(vps.begin() + static_cast<std::ptrdiff_t>(++i + 1));
    }
    return std::pair((vps.at(10) & 0x20) != 0, vps.at(21) * 10 / 30);
  };
  CHECK(declared({352, 288, {30, 1}}, {}) == std::pair(false, 20));
  CHECK(declared({1280, 720, {30, 1}}, {}) == std::pair(false, 31));
  CHECK(declared({1920, 1080, {30, 1}}, {.preset = Preset::slow}) == std::pair(false, 40));
  CHECK(declared({1920, 1080, {60, 1}}, {}) == std::pair(false, 41));
  CHECK(declared({1920, 1080, {30, 1}}, {.maxrate = 18'000'000}) == std::pair(false, 41));
  CHECK(declared({1920, 1080, {30, 1}}, {.maxrate = 28'000'000}) == std::pair(true, 40));
  CHECK(declared({3840, 2160, {60, 1}}, {}) == std::pair(false, 51));
  CHECK(declared({1280, 720, {30, 1}}, {.level = 51}) == std::pair(false, 51));
  CHECK(names(thrown<UsageError>([&] {
                return declared({1920, 1080, {30, 1}}, {.level = 31});
              }),
              "level 4.0, not 3.1"));
  CHECK(names(thrown<UsageError>([&] { return declared({64, 64}, {.level = 42}); }), "level of HEVC"));
}

TEST_CASE("what a codec cannot do is refused, with the way round it", "[hevc]") {
  const auto refusal = [](const VideoFormat& format, const Settings& settings) {
    return thrown<UsageError>([&] { return Encoder(format, settings); });
  };
  const VideoFormat plain{64, 64};
  CHECK(names(refusal(plain, {.lossless = true}), "`codec = hevc`"));
  CHECK(names(refusal({.width = 64, .height = 64, .bit_depth = 10}, {}), "`codec = hevc`"));
  CHECK(names(refusal({.width = 64, .height = 64, .bit_depth = 12}, {.codec = kHevc}), "`lossless`"));
  CHECK(names(refusal({.width = 64, .height = 64, .bit_depth = 9}, {.codec = kHevc}), "8, 10 or 12"));
  CHECK(names(refusal(plain, {.crf = 20, .codec = kHevc, .lossless = true}), "`crf`"));
  CHECK(names(refusal(plain, {.slices = 2, .codec = kHevc}), "`slices` is only for H.264"));
  CHECK(
      names(refusal(plain, {.low_latency = true, .intra_refresh = true, .codec = kHevc}), "`intra_refresh`"));
}

}  // namespace
}  // namespace vpipe::test
