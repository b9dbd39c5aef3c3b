// The conversion stage: the CPU's against its definition, and the GPU's against the CPU's.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/owners.hpp"
#include "runtime/pool.hpp"
#include "support/catch.hpp"
#include "support/encoding.hpp"

namespace vpipe::test {
namespace {

/// A pixel format as its documentation spells it: each plane's bytes, or words, for two pixels.
struct Spelling {
  PixelFormat format;
  std::vector<std::string> planes;
  int chroma_rows = 1;  ///< The rows that share one of chroma.
  int shift = -1;       ///< Of 10 bits in a word; -1 for bytes.

  [[nodiscard]] bool is_rgb() const { return planes[0].find('R') != std::string::npos; }
};

const std::vector<Spelling> kSpellings{
    {PixelFormat::i420, {"YY", "U", "V"}, 2},
    {PixelFormat::i422, {"YY", "U", "V"}},
    {PixelFormat::i444, {"YY", "UU", "VV"}},
    {PixelFormat::i420_10, {"YY", "U", "V"}, 2, 0},
    {PixelFormat::i422_10, {"YY", "U", "V"}, 1, 0},
    {PixelFormat::i444_10, {"YY", "UU", "VV"}, 1, 0},
    {PixelFormat::nv12, {"YY", "UV"}, 2},
    {PixelFormat::nv21, {"YY", "VU"}, 2},
    {PixelFormat::p010, {"YY", "UV"}, 2, 6},
    {PixelFormat::yuyv, {"YUYV"}},
    {PixelFormat::uyvy, {"UYVY"}},
    {PixelFormat::grey, {"YY"}},
    {PixelFormat::rgb, {"RGBRGB"}},
    {PixelFormat::bgr, {"BGRBGR"}},
    {PixelFormat::rgba, {"RGBARGBA"}},
    {PixelFormat::bgra, {"BGRABGRA"}},
    {PixelFormat::argb, {"ARGBARGB"}},
    {PixelFormat::abgr, {"ABGRABGR"}},
    {PixelFormat::rgb_planar, {"RR", "GG", "BB"}},
};

/// `sample(letter, x, y)` is in 8-bit codes, at the place in pixels where the sample lies.
using Scene = std::function<double(char, double, double)>;

struct Painted {
  FrameFormat format;
  std::array<Bytes, 3> planes{};
  std::array<std::ptrdiff_t, 3> pitches{};

  Painted(const Spelling& spelling, FrameFormat frame, const Scene& sample, bool centred = false)
      : format(frame) {
    format.pixels = spelling.format;
    for (std::size_t i = 0; i < spelling.planes.size(); ++i) {
      const std::string& letters = spelling.planes[i];
      const int rows_each = i == 0 ? 1 : spelling.chroma_rows;
      for (int y = 0; y < format.height; y += rows_each) {
        for (int x = 0; x < format.width; x += 2) {
          for (std::size_t at = 0; at < letters.size(); ++at) {
            const int second = letters.find(letters[at]) == at ? 0 : 1;
            const bool is_shared = std::ranges::count(letters, letters[at]) == 1;
            append(
                planes[i],
                sample(letters[at], x + second + (is_shared && centred ? 0.5 : 0), y + (rows_each - 1) / 2.0),
                spelling.shift);
          }
        }
        if (y == 0) pitches[i] = std::ssize(planes[i]);
      }
    }
  }

  static void append(Bytes& plane, double value, int shift) {
    const auto code = shift < 0 ? std::lround(value) : std::lround(4 * value) << shift;
    plane.push_back(code);
    if (shift >= 0) plane.push_back(code >> 8);
  }

  [[nodiscard]] Frame frame() const {
    Frame result{.format = format};
    for (int i = 0; i < 3; ++i) result.planes[i] = {planes[i].data(), pitches[i]};
    return result;
  }
};

Bytes converted(const Painted& painted, const VideoFormat& to) {
  constexpr std::uint8_t kGuard = 0x5c;
  const std::ptrdiff_t pitch = to.width + 1;
  std::array<Bytes, 3> planes;
  planes.fill(Bytes(pitch * (to.height + 1), kGuard));
  const MutablePicture picture{
      {{planes[0].data(), pitch}, {planes[1].data(), pitch}, {planes[2].data(), pitch}}};
  Converter(to).convert(painted.frame(), picture);
  Bytes result = packed(as_picture(picture), to.width, to.height);
  const auto touched = [&](const Bytes& bytes) { return bytes.size() - std::ranges::count(bytes, kGuard); };
  REQUIRE(touched(planes[0]) + touched(planes[1]) + touched(planes[2]) == touched(result));
  return result;
}

Orientation any_orientation(Random& random) {
  return {random.between(0, 1) == 1, random.between(0, 1) == 1, random.between(0, 1) == 1};
}

/// Slopes, which any sound filter carries over, and in which a shift by a fraction of a pixel shows.
double slopes(char letter, double across, double down) {
  const int turn = letter % 3;
  return 125 + (turn == 0 ? 120 : -60) * (across - 0.5) + (turn == 1 ? 100 : -40 - letter % 7) * (down - 0.5);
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
      spelling, from,
      [&](char letter, double x, double y) {
        double across = (x + 0.5) / from.width;
        double down = (y + 0.5) / from.height;
        if (from.orientation.transpose) std::swap(across, down);
        return slopes(letter, from.orientation.mirror ? 1 - across : across,
                      from.orientation.flip ? 1 - down : down);
      },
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
    // Subsampled chroma that is turned keeps its samples, and so moves by up to a pixel.
    const bool moves = plane != 0 && !spelling.is_rgb() && !(from.orientation == Orientation());
    CHECK(worst < (moves ? 4 : 1.6));
    CHECK(std::abs(sum / count) < (moves ? 3 : 0.3));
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

/// The frame with its planes in `pool`'s memory, which `keep` owns.
Frame moved_to(gpu::Pool& pool, Memory memory, const Painted& painted,
               std::vector<gpu::Buffer<std::uint8_t>>& keep) {
  Frame frame = painted.frame();
  frame.memory = memory;
  for (int i = 0; i < 3 && !painted.planes[i].empty(); ++i) {
    const Bytes& plane = painted.planes[i];
    std::uint8_t* copy = keep.emplace_back(pool.take<std::uint8_t>(plane.size())).get();
    gpu::check(cudaMemcpy(copy, plane.data(), plane.size(), cudaMemcpyDefault), "run a test");
    frame.planes[i].data = copy;
  }
  return frame;
}

TEST_CASE("the GPU converts as the CPU does, whatever each frame's format and memory") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Random random(seed);
  Video video{{.width = 2 * random.between(1, 24),
               .height = 2 * random.between(1, 24),
               .color = {.matrix = seed % 10, .full_range = seed % 3 == 0}},
              {}};
  std::vector<Painted> frames;
  for (int i = 0; i < 19; ++i) {
    const auto side = [&](int same) {
      return random.between(0, 1) == 0 ? same - i % 2 : random.between(1, i % 5 == 0 ? 300 : 60);
    };
    const FrameFormat from{.width = side(video.format.width),
                           .height = side(video.format.height),
                           .full_range = random.between(0, 1) == 1,
                           .orientation = i % 3 == 0 ? any_orientation(random) : Orientation()};
    // Some formats come several times in a row, and so share a batch and a plan.
    const bool repeats = i > 0 && random.between(0, 2) == 0;
    const Spelling& spelling =
        kSpellings[repeats ? static_cast<int>(frames.back().format.pixels) : (i + seed) % 19];
    frames.emplace_back(spelling, repeats ? frames.back().format : from, [&](char, double, double) {
      return seed % 2 == 0 ? 255 * random.between(0, 1) : random.between(0, 1020) / 4.0;
    });
    video.frames.push_back(converted(frames.back(), video.format));
  }

  // Noise at QP 0 is coded all but losslessly, so a sample that differed would change the stream.
  const Settings settings{.qp = 0, .gop = 1};
  gpu::Pools pools;
  std::vector<gpu::Buffer<std::uint8_t>> keep;
  const DeviceStream stream(0);
  Encoder encoder(video.format, settings);
  const Encoded encoded = run(encoder, video, [&](std::size_t i) {
    if (i % 3 == 0) return frames[i].frame();
    Frame frame = i % 3 == 1 ? moved_to(pools.mapped, Memory::pinned, frames[i], keep)
                             : moved_to(pools.device, Memory::device, frames[i], keep);
    gpu::check(cudaStreamSynchronize(nullptr), "run a test");
    frame.cuda_stream = stream.cuda_stream();
    return frame;
  });
  const Encoded wanted = encode(video, settings);
  CHECK((encoded.stream == wanted.stream));
  for (int i = 0; i < 19; ++i) CHECK(encoded.packets[i].stats.psnr_y == wanted.packets[i].stats.psnr_y);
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
  encoder.submit(changed([](Frame& f) { f.duration = 7; }));
  CHECK(encoder.receive().value().duration == 7);
}

}  // namespace
}  // namespace vpipe::test
