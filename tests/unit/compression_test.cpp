// What the GPU encoder's tools do to a stream: its order, its times, and the bytes that each saves.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {
namespace {

double mean_psnr(const Encoded& encoded) {
  double sum = 0;
  for (const Packet& packet : encoded.packets) sum += packet.stats.psnr_y.value();
  return sum / static_cast<double>(encoded.packets.size());
}

Video held_to(Video video, int frames) {
  video.frames.resize(frames, video.frames.back());
  return video;
}

TEST_CASE("B-frames follow the picture after them, middle first, at rising QPs") {
  const Encoded encoded = encode(held_to(make_video(Content::drift, 64, 48, 1, 1), 9), {.qp = 20});
  std::vector<std::int64_t> order;
  std::vector<int> qps(9);
  for (const Packet& packet : encoded.packets) {
    order.push_back(packet.stats.frame);
    qps.at(packet.stats.frame) = packet.stats.qp.value();
  }
  CHECK(encoded.types() == "IBBBBBBBP");
  CHECK(order == std::vector<std::int64_t>{0, 8, 4, 2, 1, 3, 6, 5, 7});
  CHECK(qps == std::vector<int>{17, 27, 26, 27, 25, 27, 26, 27, 20});
}

TEST_CASE("any settings keep their limits, and decode times rise and never pass the pts") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  Random random(seed);
  const Settings settings = random_settings(random);
  const Video video = make_video(Content::drift, 16, 16, random.between(1, 60), seed);
  std::vector<std::int64_t> times{random.between(-1000, 1000)};
  while (times.size() < video.frames.size()) times.push_back(times.back() + random.between(1, 100));
  Encoder encoder(video.format, settings);
  const Encoded encoded = run(encoder, video, [&](std::size_t i) {
    return Frame{video.picture(i), times[i]};
  });

  std::int64_t last = INT64_MIN;
  for (const Packet& packet : encoded.packets) {
    CHECK(packet.pts == times.at(packet.stats.frame));
    CHECK(packet.dts <= packet.pts);
    CHECK(std::exchange(last, packet.dts) < packet.dts);
  }
  const std::string types = encoded.types();
  const bool reorders = !settings.low_latency && settings.profile != Profile::baseline;
  CAPTURE(types);
  CHECK(types.find(std::string(1 + (reorders ? settings.bframes.value_or(15) : 0), 'B')) ==
        std::string::npos);
  CHECK((types + "I").find("BI") == std::string::npos);  // Every GOP is closed.
  for (std::size_t i = 0; i < types.size(); ++i) CHECK(std::cmp_less(i - types.rfind('I', i), settings.gop));
}

TEST_CASE("the slower presets have four layers by default, unless something else is asked for") {
  const Video still = held_to(make_video(Content::drift, 32, 32, 1, 1), 17);
  const std::string four = "I" + std::string(15, 'B') + "P";
  const std::string three = "IBBBBBBBPBBBBBBBP";
  CHECK(encode(still, {.preset = Preset::slow}).types() == four);
  CHECK(encode(still, {}).types() == four);
  CHECK(encode(still, {.preset = Preset::fast}).types() == three);
  CHECK(encode(still, {.preset = Preset::slow, .bframes = 7}).types() == three);
  CHECK(encode(still, {.preset = Preset::slow, .maxrate = 50'000'000}).types() == three);
}

TEST_CASE("at 1080p, only the slow preset takes a level above 4, and not if one is named") {
  const VideoFormat format{.width = 1920, .height = 1080, .frame_rate = {30, 1}};
  const auto level_idc = [&](const Settings& settings) { return parameter_sets(format, settings).at(7); };
  CHECK(level_idc({}) == 40);
  CHECK(level_idc({.preset = Preset::slow}) == 50);
  CHECK(level_idc({.preset = Preset::slow, .bframes = 7}) == 40);
  Settings named{.preset = Preset::slow};
  named.level = 40;
  CHECK(level_idc(named) == 40);
}

TEST_CASE("each preset compresses better than the faster one") {
  Video video = make_video(Content::patchwork, 128, 96, 9, GENERATE(1, 2));
  // This content's chroma does not move with its luma, as a real picture's would.
  for (Bytes& frame : video.frames) std::fill(frame.begin() + std::ssize(frame) * 2 / 3, frame.end(), 128);
  // Six QPs double the bytes and add about 4 dB, so a decibel is worth about a sixth of the bytes.
  const auto cost = [&](Preset preset) {
    Settings settings{.preset = preset, .tune = Tune::psnr, .qp = 27};
    settings.b_adapt = false;
    const Encoded encoded = encode(video, settings);
    return std::log(encoded.stream.size()) - mean_psnr(encoded) / 6;
  };
  const double medium = cost(Preset::medium);
  CHECK(medium < cost(Preset::fast));
  CHECK(cost(Preset::slow) < medium - 0.01);
}

TEST_CASE("the default tuning keeps more grain than the PSNR tuning does in as many bytes") {
  constexpr int kWidth = 96;
  constexpr int kSamples = kWidth * 64;
  Video video = make_video(Content::noise, kWidth, 64, 9, GENERATE(1, 2));
  for (Bytes& frame : video.frames) {
    for (int i = 0; i < std::ssize(frame); ++i) frame[i] = i < kSamples ? 90 + frame[i] / 12 : 128;
  }
  const auto grain = [](const Encoded& encoded) {
    double sum = 0;
    for (const Bytes& frame : encoded.reconstructions) {
      for (int i = 1; i < kSamples; ++i) sum += std::abs(frame[i] - frame[i - 1]);
    }
    return sum;
  };
  const Encoded visual = encode(video, {.crf = 20});
  Encoded psnr;
  for (int halves = 40; psnr.stream.size() < visual.stream.size(); --halves)
    psnr = encode(video, {.tune = Tune::psnr, .crf = halves / 2.0});
  CHECK(grain(visual) > grain(psnr));
}

TEST_CASE("mini-GOPs end on the frames that predict the others best") {
  const int period = GENERATE(5, 6, 7);
  const Video noise = make_video(Content::noise, 96, 64, 1 + 2 * period, 2);
  Video video = held_to(make_video(Content::drift, 96, 64, 1, 2), 1 + 2 * period);
  for (int frame = 0; frame < 2 * period; ++frame) {
    for (std::size_t i = 0; frame % period != 0 && i < video.frames[0].size(); ++i)
      video.frames[frame][i] = std::clamp(video.frames[frame][i] + noise.frames[frame][i] / 16 - 8, 0, 255);
  }
  const std::string group = std::string(period - 1, 'B') + 'P';
  CHECK(encode(video, {.preset = Preset::fast}).types() == "I" + group + group);
}

TEST_CASE("each profile takes fewer bytes than the one below, and B-frames fewer than none") {
  const Video video = make_video(Content::drift, 128, 96, 17, GENERATE(1, 2));
  std::size_t bytes = SIZE_MAX;
  double psnr = 0;
  for (const Settings& settings :
       {Settings{.profile = Profile::baseline, .qp = 28},
        Settings{.profile = Profile::main, .qp = 28, .bframes = 0},
        Settings{.profile = Profile::high, .qp = 28, .bframes = 0}, Settings{.qp = 28}}) {
    const Encoded encoded = encode(video, settings);
    CHECK(encoded.stream.size() < std::exchange(bytes, encoded.stream.size()));
    CHECK(mean_psnr(encoded) > std::exchange(psnr, mean_psnr(encoded)) - 0.5);
  }
}

TEST_CASE("a higher CRF gives fewer bytes and a lower PSNR, by fractions too") {
  const Video video = make_video(Content::patchwork, 96, 64, 6, 3);
  const bool low_latency = GENERATE(false, true);
  std::size_t bytes = SIZE_MAX;
  double psnr = 100;
  for (const double crf : {0.0, 12.0, 23.0, 23.5, 24.0, 36.0}) {
    CAPTURE(crf, low_latency);
    const Encoded encoded = encode(video, {.low_latency = low_latency, .crf = crf});
    CHECK(encoded.stream.size() < std::exchange(bytes, encoded.stream.size()));
    CHECK(mean_psnr(encoded) < std::exchange(psnr, mean_psnr(encoded)));
  }
  CHECK((encode(video, {}).stream == encode(video, {.crf = 23}).stream));
}

TEST_CASE("a picture that later frames inherit gets a lower QP") {
  const Video picture = make_video(Content::drift, 64, 48, 1, 4);
  const auto first_qp = [&](int frames) {
    return encode(held_to(picture, frames), {.tune = Tune::psnr}).packets[0].stats.qp.value();
  };
  CHECK(first_qp(4) < first_qp(1) - 3);
  CHECK(first_qp(24) < first_qp(4) - 3);
}

TEST_CASE("adaptive quantisation moves error from smooth areas to busy ones") {
  constexpr int kWidth = 64;
  constexpr int kHalf = kWidth * 32;
  Video video = make_video(Content::drift, kWidth, 64, 1, 5);
  std::copy_n(make_video(Content::noise, kWidth, 64, 1, 5).frames[0].begin(), kHalf, video.frames[0].begin());
  const auto smooth_against_busy = [&](Tune tune) {
    const Bytes decoded = encode(video, {.tune = tune}).reconstructions[0];
    std::array<double, 2> errors{};
    for (int i = 0; i < 2 * kHalf; ++i) errors.at(i / kHalf) += std::pow(video.frames[0][i] - decoded[i], 2);
    return errors[1] / errors[0];
  };
  CHECK(smooth_against_busy(GENERATE(Tune::visual, Tune::ssim)) < smooth_against_busy(Tune::psnr) / 2);
}

TEST_CASE("with weighted prediction, a fade costs little more than steady light") {
  const auto p_bytes = [](Content content, Profile profile) {
    const Encoded encoded =
        encode(make_video(content, 128, 96, 7, 1), {.profile = profile, .qp = 26, .bframes = 0});
    return encoded.stream.size() - encoded.packets[0].data.size();
  };
  CHECK(p_bytes(Content::fade, Profile::main) < 2 * p_bytes(Content::drift, Profile::main));
  CHECK(p_bytes(Content::fade, Profile::baseline) > 3 * p_bytes(Content::drift, Profile::baseline));
}

}  // namespace
}  // namespace vpipe::test
