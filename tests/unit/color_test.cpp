// Light, colour, alpha, dither and framing in the conversion stage, against the standards' own equations.

#include <numeric>

#include "tests/support/painted.hpp"

namespace vpipe::test {
namespace {

using Rgb3 = std::array<double, 3>;

constexpr Color kSdr{1, 1, 1, false, true};
constexpr int kLinearTransfer = 8;
constexpr int kPqTransfer = 16;
constexpr int kHlgTransfer = 18;

const Spelling& spelling_of(PixelFormat pixels) {
  return kSpellings[static_cast<int>(pixels)];
}

/// In 8-bit codes of limited range.
Rgb3 ycbcr_of(const Rgb3& rgb, double red = 0.2126, double blue = 0.0722) {
  const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
  return {16 + 219 * luma, 128 + 112 * (rgb[2] - luma) / (1 - blue), 128 + 112 * (rgb[0] - luma) / (1 - red)};
}

template <class Function>
Rgb3 each(const Rgb3& rgb, Function function) {
  return {function(rgb[0]), function(rgb[1]), function(rgb[2])};
}

/// BT.2087.
Rgb3 in_bt2020(const Rgb3& light) {
  const auto [r, g, b] = light;
  return {0.6274 * r + 0.3293 * g + 0.0433 * b, 0.0691 * r + 0.9195 * g + 0.0114 * b,
          0.0164 * r + 0.0880 * g + 0.8956 * b};
}

double pq_of(double nits) {
  const double y = std::pow(nits / 10000, 0.1593017578125);
  return std::pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375);
}

/// The mean of each plane that a frame of one colour becomes. `codes` are of 8 bits, with a fraction.
Rgb3 flat(PixelFormat pixels, FrameFormat from, const Rgb3& codes, const Color& color = kSdr,
          double alpha = 0) {
  from.width = from.height = 16;
  const Painted painted(spelling_of(pixels), from, [&](char letter, double, double) {
    return letter == 'A' ? alpha : codes[std::string_view("YUVRGB").find(letter) % 3];
  });
  const Bytes picture = converted(painted, {.width = 16, .height = 16, .color = color});
  const auto mean = [&](int first, int count) {
    return std::accumulate(&picture[first], &picture[first] + count, 0.0) / count;
  };
  return {mean(0, 256), mean(256, 64), mean(320, 64)};
}

Rgb3 from_pq(const Rgb3& nits, float peak = 0) {
  return flat(PixelFormat::p010, {.color = {9, kPqTransfer, 9, ChromaSite::top_left, peak}},
              ycbcr_of(each(nits, pq_of), 0.2627, 0.0593));
}

void check_near(const Rgb3& found, const Rgb3& wanted, double within) {
  CAPTURE(found, wanted);
  for (int i = 0; i < 3; ++i) CHECK(std::abs(found[i] - wanted[i]) <= within);
}

Rgb3 any_color(Random& random, int low, int high) {
  return each({}, [&](double) { return random.between(low, high) / 255.0; });
}

TEST_CASE("SDR colours under the knee come back from PQ as they were") {
  Random random(1);
  for (int i = 0; i < 30; ++i) {
    const Rgb3 signal = any_color(random, 35, 120);
    const Rgb3 nits = in_bt2020(each(signal, [](double value) { return 203 * std::pow(value, 2.4); }));
    check_near(from_pq(nits), ycbcr_of(signal), 1.2);
  }
}

TEST_CASE("tone mapping rises from black to white at the stated peak, and grey stays grey") {
  for (const float peak : {150.0F, 400.0F, 1000.0F, 4000.0F, 10000.0F}) {
    CAPTURE(peak);
    double last = 16;
    check_near(from_pq({0, 0, 0}, peak), {16, 128, 128}, 0);
    for (double nits = peak / 1024; nits <= peak; nits *= 2) {
      const Rgb3 shown = from_pq({nits, nits, nits}, peak);
      check_near(shown, {shown[0], 128, 128}, 0.1);
      CHECK(shown[0] > last + 0.5);
      last = shown[0];
    }
    CHECK(std::abs(last - (peak < 203 ? 16 + 219 * std::pow(peak / 203, 1 / 2.4) : 235)) < 0.5);
  }
  check_near(from_pq({9000, 9000, 9000}, 1000), {235, 128, 128}, 0.1);
}

TEST_CASE("HLG's reference white and grey are shown as PQ's are") {
  // BT.2408, table 1.
  for (const auto& [signal, nits] : {std::pair(0.75, 203.0), {0.38, 26.0}, {1.0, 1000.0}}) {
    check_near(
        flat(PixelFormat::i420_10, {.color = {.transfer = kHlgTransfer}}, {16 + 219 * signal, 128, 128}),
        from_pq({nits, nits, nits}), 0.7);
  }
}

TEST_CASE("a colour outside the gamut keeps its luminance and its hue") {
  // BT.2020's red and green are 26.27% and 67.8% of white.
  check_near(from_pq({20, 0, 0}), ycbcr_of({std::pow(20 * 0.2627 / 0.2126 / 203, 1 / 2.4), 0, 0}), 1);
  check_near(from_pq({0, 20, 0}), ycbcr_of({0, std::pow(20 * 0.678 / 0.7152 / 203, 1 / 2.4), 0}), 1);
  check_near(from_pq({1000, 0, 0}), ycbcr_of({1, 0, 0}), 1);
}

TEST_CASE("linear floats get sRGB's curve, with no steps in the dark") {
  for (const float light : {0.0F, 0.0004F, 0.001F, 0.002F, 0.01F, 0.18F, 1.0F, 7.0F}) {
    const std::vector<float> samples(64, light);
    const Frame frame{.planes = {{{reinterpret_cast<const std::uint8_t*>(samples.data()), 32}}},
                      .format = FrameFormat{.pixels = PixelFormat::grey,
                                            .width = 8,
                                            .height = 8,
                                            .full_range = true,
                                            .samples = SampleType::float32,
                                            .color = {.transfer = kLinearTransfer}}};
    Bytes picture(96);
    Converter({.width = 8, .height = 8, .color = kSdr})
        .convert(frame, {{{&picture[0], 8}, {&picture[64], 4}, {&picture[80], 4}}});
    const double signal =
        light < 0.0031 ? 12.92 * light : 1.055 * std::pow(std::min(light, 1.0F), 1 / 2.4) - 0.055;
    CHECK(std::abs(std::accumulate(&picture[0], &picture[64], 0.0) / 64 - (16 + 219 * signal)) < 0.15);
  }
}

TEST_CASE("a frame's matrix and primaries become the stream's") {
  Random random(2);
  for (int i = 0; i < 20; ++i) {
    const Rgb3 signal = any_color(random, 60, 255);
    const PixelFormat pixels =
        std::array{PixelFormat::i420_10, PixelFormat::i422_10, PixelFormat::i444_10}[i % 3];
    const Color left{1, 1, 1};
    check_near(flat(pixels, {.color = {6, 6, 6}}, ycbcr_of(signal, 0.299, 0.114), left), ycbcr_of(signal),
               0.4);
    // A small picture with no tag is shown by BT.601.
    check_near(flat(pixels, {.color = {1, 1, 1}}, ycbcr_of(signal), {}), ycbcr_of(signal, 0.299, 0.114), 0.4);
    const Rgb3 wide = each(in_bt2020(each(signal, [](double value) { return std::pow(value, 2.4); })),
                           [](double light) { return std::pow(light, 1 / 2.4); });
    check_near(flat(pixels, {.color = {9, 14, 9}}, ycbcr_of(wide, 0.2627, 0.0593)), ycbcr_of(signal), 1.5);
  }
}

TEST_CASE("every format with alpha is laid over its background") {
  Random random(3);
  for (const Spelling& spelling : kSpellings) {
    CAPTURE(spelling.format);
    const bool is_grey = spelling.format == PixelFormat::grey;
    const Rgb3 color = is_grey ? Rgb3{0.4, 0.4, 0.4} : any_color(random, 0, 255);
    const double alpha = random.between(0, 255);
    const double opacity = alpha / (spelling.shift < 0 ? 255 : 255.75);
    const Rgb3 under{0.2, 1, 0};
    Rgb3 wanted{};
    for (int i = 0; i < 3; ++i) wanted[i] = opacity * color[i] + (1 - opacity) * under[i];
    for (const Alpha kind : {Alpha::straight, Alpha::premultiplied}) {
      const Rgb3 stored =
          each(color, [&](double value) { return kind == Alpha::straight ? value : value * opacity; });
      const Rgb3 codes =
          spelling.is_rgb() ? each(stored, [](double value) { return 255 * value; }) : ycbcr_of(stored);
      check_near(flat(spelling.format, {.alpha = kind, .background = {51, 255, 0}}, codes, kSdr, alpha),
                 ycbcr_of(wanted), 1);
    }
  }
}

TEST_CASE("a hidden colour does not bleed when the picture is scaled") {
  const Painted painted(spelling_of(PixelFormat::rgba), {.width = 61, .height = 47, .alpha = Alpha::straight},
                        [](char letter, double x, double y) {
                          const bool is_opaque = static_cast<int>(x / 3 + y / 5) % 2 == 0;
                          return is_opaque || letter == 'R' ? 255 : 0;
                        });
  const Bytes picture = converted(painted, {.width = 20, .height = 20, .color = kSdr});
  CHECK(std::ranges::count(picture, 235) == 400);
  CHECK(std::ranges::count(picture, 128) == 200);
}

TEST_CASE("dither keeps the mean of what lies between two codes") {
  for (const double code : {16.0, 30.25, 30.5, 30.75, 235.0}) {
    for (const PixelFormat pixels : {PixelFormat::i420_10, PixelFormat::i444_10, PixelFormat::p010})
      check_near(flat(pixels, {}, {code, code, 128}), {code, code, 128}, 0);
    check_near(flat(PixelFormat::i420, {.samples = SampleType::uint16}, {code, code, 128}), {code, code, 128},
               0);
  }
}

TEST_CASE("chroma of any site, cropped and turned, is moved to the stream's site") {
  const int seed = GENERATE(range(0, 48));
  CAPTURE(seed);
  Random random(seed);
  const int site = 1 + seed % 6;
  const double across = site % 2 == 0 ? 0.5 : 0;
  const double down = std::array{0.5, 0.0, 1.0}[(site - 1) / 2];
  const int left = random.between(0, 4);
  const int top = random.between(0, 4);
  // With alpha, the chroma takes the way through colour mapping.
  const FrameFormat from{.width = 24,
                         .height = 24,
                         .orientation = any_orientation(random),
                         .color = {.chroma_site = static_cast<ChromaSite>(site)},
                         .alpha = seed < 24 ? Alpha::ignored : Alpha::straight,
                         .crop = {left, top, 4 - left, 4 - top}};
  const auto scene = [](char letter, double x, double y) {
    return 30 + 8 * (letter == 'U' ? x : letter == 'V' ? y : (x + y) / 2);
  };
  const Painted painted(spelling_of(PixelFormat::i420), from, [&](char letter, double x, double y) {
    return letter == 'A'   ? 255
           : letter == 'Y' ? scene(letter, x, y)
                           : scene(letter, x + across, y - 0.5 + down);
  });
  const VideoFormat to{.width = 20, .height = 20, .color = {.centred_chroma = random.between(0, 1) == 1}};
  const Video result{to, {converted(painted, to)}};
  for (int plane = 0; plane < 3; ++plane) {
    const int step = plane == 0 ? 1 : 2;
    double x = 4 * step + (plane > 0 && to.color.centred_chroma ? 0.5 : 0);
    double y = 5 * step + (plane > 0 ? 0.5 : 0);
    if (from.orientation.mirror) x = 19 - x;
    if (from.orientation.flip) y = 19 - y;
    if (from.orientation.transpose) std::swap(x, y);
    CHECK(std::abs(result.picture(0)[plane].row(5)[4] - scene("YUV"[plane], left + x, top + y)) <= 1);
  }
}

TEST_CASE("a frame that states its sample aspect keeps its shape between black bars") {
  const int seed = GENERATE(range(0, 30));
  CAPTURE(seed);
  Random random(seed);
  const FrameFormat from{.width = random.between(20, 90),
                         .height = random.between(20, 90),
                         .orientation = any_orientation(random),
                         .alpha = static_cast<Alpha>(seed % 2),
                         .sample_aspect = {random.between(2, 4), 3}};
  const VideoFormat to{.width = 96, .height = 64, .sample_aspect = {seed % 3, 1}, .color = kSdr};
  const Painted white(spelling_of(PixelFormat::bgra), from, [](char, double, double) { return 255; });
  const Bytes picture = converted(white, to);
  double shape = from.width * from.sample_aspect.num / (3.0 * from.height);
  shape = (from.orientation.transpose ? 1 / shape : shape) / std::max(to.sample_aspect.num, 1);
  const auto first = std::ranges::find(picture, 235) - picture.begin();
  const auto width = std::count(&picture[32 * 96], &picture[33 * 96], 235);
  const auto height = std::ranges::count(picture, 235) / width;
  CHECK(std::abs(width - std::min(64 * shape, 96.0)) <= 3);
  CHECK(std::abs(height - std::min(96 / shape, 64.0)) <= 3);
  CHECK(std::abs(2 * (first % 96) + width - 96) + std::abs(2 * (first / 96) + height - 64) <= 2);
  CHECK(std::ranges::count(picture, 16) == 96 * 64 - width * height);
  CHECK(std::ranges::count(picture, 128) == 96 * 32);
}

}  // namespace
}  // namespace vpipe::test
