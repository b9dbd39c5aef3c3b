// The conversion stage: the CPU's against its definition, and the GPU's against the CPU's.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support/catch.hpp"
#include "tests/support/painted.hpp"
#include "tests/support/placed_frames.hpp"

namespace vpipe::test {
namespace {

/// Slopes, which any sound filter carries over, and in which a shift by a fraction of a pixel shows.
double slopes(char letter, double across, double down) {
  const int turn = letter % 3;
  return 125 + (turn == 0 ? 120 : -60) * (across - 0.5) + (turn == 1 ? 100 : -40 - letter % 7) * (down - 0.5);
}

/// What a frame must store at a place, so that it shows `slopes` once it is upright.
double upright_slopes(const FrameFormat& from, char letter, double x, double y) {
  double across = (x + 0.5) / from.width;
  double down = (y + 0.5) / from.height;
  if (from.orientation.transpose) std::swap(across, down);
  return slopes(letter, from.orientation.mirror ? 1 - across : across,
                from.orientation.flip ? 1 - down : down);
}

/// What a plane should hold, from H.273's equations.
double expected(const Spelling& spelling, bool full_in, const Color& color, int plane, double across,
                double down) {
  const auto at = [&](char letter) { return slopes(letter, across, down); };
  const double in_span = !full_in ? (plane == 0 ? 219 : 224) : spelling.shift < 0 ? 255 : 1023 / 4.0;
  double value = (at("YUV"[plane]) - (plane != 0 ? 128 : full_in ? 0 : 16)) / in_span;
  if (spelling.format == PixelFormat::grey && plane != 0) value = 0;
  if (spelling.is_rgb()) {
    const double red = color.matrix == 6 ? 0.299 : color.matrix == 9 ? 0.2627 : 0.2126;
    const double blue = color.matrix == 6 ? 0.114 : color.matrix == 9 ? 0.0593 : 0.0722;
    const double luma = red * at('R') + (1 - red - blue) * at('G') + blue * at('B');
    value = (plane == 0   ? luma
             : plane == 1 ? (at('B') - luma) / (2 - 2 * blue)
                          : (at('R') - luma) / (2 - 2 * red)) /
            255;
  }
  if (plane == 0) return color.full_range ? 255 * value : 16 + 219 * value;
  return 128 + (color.full_range ? 255 : 224) * value;
}

TEST_CASE("every format, turned and scaled, shows the same scene in the stream's colours") {
  const int seed = GENERATE(range(0, 76));
  CAPTURE(seed);
  Random random(seed);
  const Spelling& spelling = kSpellings[seed % kSpellings.size()];
  const FrameFormat from{.width = 2 * random.between(20, 45),
                         .height = 2 * random.between(20, 45),
                         .full_range = random.between(0, 1) == 1,
                         .orientation = seed < 38 ? Orientation() : any_orientation(random)};
  VideoFormat to{.width = from.orientation.transpose ? from.height : from.width,
                 .height = from.orientation.transpose ? from.width : from.height,
                 .color = {.matrix = std::array{1, 2, 6, 9}[random.between(0, 3)],
                           .full_range = random.between(0, 1) == 1}};
  to.color.centred_chroma = random.between(0, 1) == 1;
  if (seed % 2 == 1) to.width = 2 * random.between(15, 60);
  if (seed % 3 == 1) to.height = 2 * random.between(15, 60);
  const Painted painted(
      spelling, from, [&](char letter, double x, double y) { return upright_slopes(from, letter, x, y); },
      to.color.centred_chroma);

  const Video result{to, {converted(painted, to)}};
  for (int plane = 0; plane < 3; ++plane) {
    const int step = plane == 0 ? 1 : 2;
    double worst = 0;
    double sum = 0;
    int count = 0;
    for (int y = 4; y < to.height / step - 4; ++y) {
      for (int x = 4; x < to.width / step - 4; ++x, ++count) {
        const double wanted = expected(spelling, from.full_range, to.color, plane,
                                       (step * x + (to.color.centred_chroma ? 0.5 * step : 0.5)) / to.width,
                                       step * (y + 0.5) / to.height);
        worst = std::max(worst, std::abs(result.picture(0)[plane].row(y)[x] - wanted));
        sum += result.picture(0)[plane].row(y)[x] - wanted;
      }
    }
    CHECK(worst < 1.6);
    CHECK(std::abs(sum / count) < 0.3);
  }
}

/// Where a frame lies along one axis of a picture, in the picture's pixels.
struct Extent {
  int start;
  int size;

  /// The share of the frame that lies before `place`.
  [[nodiscard]] double share_at(double place) const { return (place - start) / size; }
};

/// `length` is what the frame would have here if it filled the other axis. This follows FFmpeg's scale with
/// force_original_aspect_ratio, and then its pad or crop, which centre on even pixels.
Extent fitted(Fit fit, double length, int whole) {
  if (fit == Fit::contain && length < whole - 1) {
    const int size = 2 * static_cast<int>(std::lround(length / 2));
    return {(whole - size) / 2 & ~1, size};
  }
  if (fit != Fit::cover || length < whole) return {0, whole};
  const auto size = static_cast<int>(std::lround(length));
  return {-(static_cast<int>(std::lrint((size - whole) / 2.0)) & ~1), size};
}

TEST_CASE(
    "a fit puts the frame between bars, cuts it or stretches it, whether or not its colours are mapped") {
  const int seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Random random(seed);
  const Spelling& spelling = kSpellings[random.between(0, 18)];
  const FrameFormat from{.width = 2 * random.between(30, 60),
                         .height = 2 * random.between(30, 60),
                         .orientation = any_orientation(random),
                         .alpha = seed % 2 == 0 ? Alpha::ignored : Alpha::straight,
                         .sample_aspect = {std::array{0, 4, 3, 5}[random.between(0, 3)], 4},
                         .fit = static_cast<Fit>(seed % 3)};
  const VideoFormat to{.width = 2 * random.between(30, 60),
                       .height = 2 * random.between(30, 60),
                       .sample_aspect = {seed % 5 == 0 ? 4 : 0, 3},
                       .color = {.matrix = 1, .full_range = seed % 4 == 0}};
  const Painted painted(spelling, from, [&](char letter, double x, double y) {
    return letter != 'A' ? upright_slopes(from, letter, x, y) : spelling.shift < 0 ? 255 : 1023 / 4.0;
  });
  const auto ratio = [](Rational aspect) { return aspect.num > 0 ? 1.0 * aspect.num / aspect.den : 1; };
  const double stored = from.width * ratio(from.sample_aspect) / from.height;
  const double shape = (from.orientation.transpose ? 1 / stored : stored) / ratio(to.sample_aspect);
  const bool is_alike = from.fit == Fit::contain && std::min(std::abs(to.height * shape - to.width),
                                                             std::abs(to.width / shape - to.height)) <= 1;
  const Fit fit = is_alike ? Fit::stretch : *from.fit;
  const Extent across = fitted(fit, to.height * shape, to.width);
  const Extent down = fitted(fit, to.width / shape, to.height);

  const Video result{to, {converted(painted, to)}};
  CHECK((converted_on_gpu({painted.frame()}, to) == result.frames));
  for (int plane = 0; plane < 3; ++plane) {
    const int step = plane == 0 ? 1 : 2;
    const int black = plane != 0 ? 128 : to.color.full_range ? 0 : 16;
    double worst = 0;
    int stains = 0;
    for (int y = 0; y < to.height / step; ++y) {
      for (int x = 0; x < to.width / step; ++x) {
        const double u = across.share_at(step * x + 0.5);
        const double v = down.share_at(step * (y + 0.5));
        const int sample = result.picture(0)[plane].row(y)[x];
        const double inside = std::min({u, 1 - u, v, 1 - v});
        if (inside < 0 && sample != black) ++stains;
        // The edge is repeated, so slopes level out there.
        const double error = std::abs(sample - expected(spelling, false, to.color, plane, u, v));
        if (inside > 0) worst = std::max(worst, inside < 0.1 ? error / 3 : error);
      }
    }
    CHECK(worst < 1.6);
    CHECK(stains == 0);
  }
}

TEST_CASE("a cover that needs no scaling keeps the middle's samples") {
  Random random(1);
  const Painted painted(kSpellings[0], {.width = 44, .height = 20, .fit = Fit::cover},
                        [&](char, double, double) { return random.between(0, 255); });
  Picture middle = painted.frame().planes;
  for (int i = 0; i < 3; ++i) middle[i].data += i == 0 ? 12 : 6;
  CHECK((converted(painted, {.width = 20, .height = 20}) == packed(middle, 20, 20)));
}

TEST_CASE("a deep stream shows the same scene, to a fraction of an 8-bit code") {
  const int seed = GENERATE(range(0, 38));
  CAPTURE(seed);
  Random random(seed);
  const Spelling& spelling = kSpellings[seed % kSpellings.size()];
  const FrameFormat from{.width = 2 * random.between(20, 45),
                         .height = 2 * random.between(20, 45),
                         .orientation = any_orientation(random),
                         .samples = spelling.shift < 0 ? SampleType::uint16 : SampleType::integer};
  const VideoFormat to{.width = 2 * random.between(15, 60),
                       .height = 2 * random.between(15, 60),
                       .color = {.matrix = std::array{1, 6, 9}[seed % 3]},
                       .bit_depth = 10};
  // The 16 bits of RGB reach to 65535, and a painted code is 256 of them.
  const double scale = spelling.is_rgb() ? 257 / 256.0 : 1;
  const Painted painted(spelling, from, [&](char letter, double x, double y) {
    return scale * upright_slopes(from, letter, x, y);
  });
  const Video result{to, {converted(painted, to)}};
  for (int plane = 0; plane < 3; ++plane) {
    const int step = plane == 0 ? 1 : 2;
    double worst = 0;
    for (int y = 4; y < to.height / step - 4; ++y) {
      const std::uint8_t* row = result.picture(0)[plane].row(y);
      for (int x = 4; x < to.width / step - 4; ++x) {
        const double wanted = expected(spelling, false, to.color, plane, (step * x + 0.5) / to.width,
                                       step * (y + 0.5) / to.height);
        worst = std::max(worst, std::abs((row[2 * x] | row[2 * x + 1] << 8) / 4.0 - wanted));
      }
    }
    CHECK(worst < 0.45);
  }
}

TEST_CASE("scaling down keeps the detail that fits, and removes what would alias") {
  const auto swing = [](double cycles_per_pixel, bool across) {
    const Painted waves(
        kSpellings[0], {.width = 300, .height = 300}, [&](char /*letter*/, double x, double y) {
          return 128 + 100 * std::sin(2 * std::numbers::pi * cycles_per_pixel * (across ? x : y));
        });
    const Bytes picture = converted(waves, {.width = 100, .height = 100});
    int most = 0;
    for (int i = 10; i < 90; ++i) most = std::max(most, std::abs(picture[101 * i] - 128));
    return most;
  };
  const bool across = GENERATE(true, false);
  for (const double kept : {0.023, 0.061, 0.083}) CHECK(std::abs(swing(kept, across) - 100) <= 4);
  for (const double removed : {0.26, 0.31, 0.37, 0.47}) CHECK(swing(removed, across) <= 2);
}

TEST_CASE("a side that is one short has its edge repeated, and every other sample is kept") {
  for (const int index : {0, 3, 6, 8}) {
    const Painted painted(kSpellings[index], {.width = 7, .height = 5}, [](char letter, double x, double y) {
      return letter == 'Y' ? 20 * y + x : letter + std::floor(x + 10 * y);
    });
    const Bytes picture = converted(painted, {.width = 8, .height = 6});
    for (int i = 0; i < 48; ++i) CHECK(picture[i] == 20 * std::min(i / 8, 4) + std::min(i % 8, 6));
    CHECK(picture.back() == 'V' + 6 + 45);
  }
}

/// Any colours, alpha, shape and crop.
void vary_looks(Random& random, FrameFormat& format) {
  const auto any_of = [&](std::vector<int> codes) { return codes[random.between(0, std::ssize(codes) - 1)]; };
  const auto any_code = [&] { return static_cast<std::uint8_t>(random.between(0, 255)); };
  format.color = {any_of({2, 1, 9, 10, 12}), any_of({2, 2, 1, 8, 16, 18}), any_of({2, 1, 6, 8, 9, 14}),
                  static_cast<ChromaSite>(random.between(0, 6)),
                  static_cast<float>(any_of({0, 150, 600, 10000}))};
  if (random.between(0, 9) == 0) format.color.profile = {{1.2, -0.2, 0, 0, 1, 0, 0, -0.1, 1.1}, 1.8};
  format.alpha = static_cast<Alpha>(any_of({0, 0, 1, 2}));
  format.background = {any_code(), any_code(), any_code()};
  format.sample_aspect = {any_of({0, 0, 0, 1, 3}), 2};
  if (random.between(0, 1) == 0) format.fit = static_cast<Fit>(random.between(0, 2));
  if (random.between(0, 2) > 0) return;
  const auto edge = [&](int side) { return random.between(0, (side - 1) / 2); };
  format.crop = {edge(format.width), edge(format.height), edge(format.width), edge(format.height)};
}

TEST_CASE("the GPU converts as the CPU does, whatever each frame's format and memory") {
  const int seed = GENERATE(range(0, 30));
  CAPTURE(seed);
  Random random(seed);
  Video video{{.width = 2 * random.between(1, 24),
               .height = 2 * random.between(1, 24),
               .color = {.matrix = seed % 10, .full_range = seed % 3 == 0, .centred_chroma = seed % 4 > 0}},
              {}};
  if (seed % 5 == 4) video.format.color.transfer = seed % 2 == 0 ? 16 : 18;
  std::vector<Painted> frames;
  for (int i = 0; i < 19; ++i) {
    const auto side = [&](int same) {
      return random.between(0, 1) == 0 ? same - i % 2 : random.between(1, i % 5 == 0 ? 300 : 60);
    };
    FrameFormat from{.width = side(video.format.width),
                     .height = side(video.format.height),
                     .full_range = random.between(0, 1) == 1,
                     .orientation = i % 3 == 0 ? any_orientation(random) : Orientation()};
    // Some formats come several times in a row, and so share a batch and a plan.
    const bool repeats = i > 0 && random.between(0, 2) == 0;
    const Spelling& spelling =
        kSpellings[repeats ? static_cast<int>(frames.back().format.pixels) : (i + seed) % 19];
    if (seed >= 10) vary_looks(random, from);
    if (spelling.shift < 0 && random.between(0, 4) == 0) from.samples = SampleType::uint16;
    frames.emplace_back(spelling, repeats ? frames.back().format : from, [&](char, double, double) {
      return seed % 2 == 0 ? 255 * random.between(0, 1) : random.between(0, 1020) / 4.0;
    });
    video.frames.push_back(converted(frames.back(), video.format));
  }

  // Noise at QP 0 is coded all but losslessly, so a sample that differed would change the stream.
  const Settings settings{.qp = 0, .gop = 1, .statistics = true};
  PlacedFrames placed;
  Encoder encoder(video.format, settings);
  const Encoded encoded =
      run(encoder, video, [&](std::size_t i) { return placed.place(frames[i], static_cast<Memory>(i % 3)); });
  const Encoded wanted = encode(video, settings);
  CHECK((encoded.stream == wanted.stream));
  for (int i = 0; i < 19; ++i) CHECK(encoded.packets[i].stats.psnr_y == wanted.packets[i].stats.psnr_y);
}

TEST_CASE("the GPU converts as the CPU does over many tiles, and at any ratio") {
  const int seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Random random(seed);
  // One axis at a time is long, so that the emulator has little to do.
  const bool is_wide = seed % 2 == 0;
  const int along = 2 * random.between(1, seed % 3 == 0 ? 12 : 200);
  const int aside = 2 * random.between(1, 24);
  const VideoFormat to{.width = is_wide ? along : aside,
                       .height = is_wide ? aside : along,
                       .color = {.transfer = seed < 50 ? 2 : 16 + seed % 2 * 2,
                                 .full_range = seed % 5 == 0,
                                 .centred_chroma = seed % 4 < 2},
                       .bit_depth = seed < 38 || seed == 42 ? 8
                                    : seed == 49            ? 12
                                                            : 10,
                       .grey = seed >= 38 && seed % 7 == 0};
  std::vector<Painted> painted;
  for (const int length : {along, 2 * along, random.between(1, 20), random.between(100, 700),
                           seed < 2 ? kMaxFrameSide : random.between(700, 3000)}) {
    FrameFormat from{
        .width = length,
        .height = length == along ? aside : random.between(1, std::min(30'000 / length + 1, 300)),
        .orientation = random.between(0, 2) == 0 ? any_orientation(random) : Orientation()};
    if (is_wide == from.orientation.transpose) std::swap(from.width, from.height);
    if (random.between(0, 2) == 0) vary_looks(random, from);
    const Spelling& spelling = kSpellings[(seed / 2 + 7 * painted.size()) % 19];
    if (spelling.shift < 0 && random.between(0, 4) == 0) from.samples = SampleType::uint16;
    painted.emplace_back(spelling, from, [&](char, double, double) {
      return seed % 4 == 0 ? 255 * random.between(0, 1) : random.between(0, 1020) / 4.0;
    });
  }
  std::vector<Frame> frames(painted.size());
  std::ranges::transform(painted, frames.begin(), &Painted::frame);
  const std::vector<Bytes> pictures = converted_on_gpu(frames, to);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    CAPTURE(i);
    CHECK((pictures[i] == converted(painted[i], to)));
  }
}

TEST_CASE("a frame that its format cannot describe is refused") {
  const Painted painted(kSpellings[6], {.width = 16, .height = 16}, [](char, double, double) { return 0; });
  Encoder encoder({.width = 16, .height = 16}, {});
  const auto changed = [&](const auto& change) {
    Frame frame = painted.frame();
    change(frame);
    return frame;
  };
  CHECK_THROWS_AS(encoder.submit(changed([](Frame& f) { f.format->width = 18; })), UsageError);
  CHECK_THROWS_AS(encoder.submit(changed([](Frame& f) { f.format->height = 0; })), UsageError);
  CHECK_THROWS_AS(encoder.submit(changed([](Frame& f) { f.format->pixels = PixelFormat::i420; })),
                  UsageError);
  CHECK_THROWS_AS(encoder.submit(changed([](Frame& f) { f.format->pixels = static_cast<PixelFormat>(99); })),
                  UsageError);
  for (const auto& change : std::vector<std::function<void(FrameFormat&)>>{
           [](FrameFormat& f) {
             f.crop = {8, 0, 8, 0};
           },
           [](FrameFormat& f) { f.crop.top = -1; }, [](FrameFormat& f) { f.alpha = Alpha::straight; },
           [](FrameFormat& f) {
             f.sample_aspect = {1, 0};
           },
           [](FrameFormat& f) { f.fit = static_cast<Fit>(3); },
           [](FrameFormat& f) { f.color.peak_nits = NAN; }, [](FrameFormat& f) { f.color.transfer = 256; },
           [](FrameFormat& f) {
             f.color.profile = {{NAN}, 0};
           }}) {
    CHECK_THROWS_AS(encoder.submit(changed([&](Frame& f) { change(*f.format); })), UsageError);
  }
  encoder.submit(changed([](Frame& f) { f.duration = 7; }));
  CHECK(encoder.receive().value().duration == 7);
}

}  // namespace
}  // namespace vpipe::test
