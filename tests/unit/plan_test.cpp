// The host's decisions: the sizes of mini-GOPs, the weights of fades, the reach of clean vectors, and the key
// pictures to come.

#include <algorithm>
#include <string>
#include <vector>

#include "src/h264/stream_syntax.hpp"
#include "src/plan/b_adapt.hpp"
#include "src/plan/fade.hpp"
#include "src/plan/refresh.hpp"
#include "src/plan/tuning.hpp"
#include "src/rate/forecaster.hpp"
#include "src/rate/key_cycle.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"

namespace vpipe {
namespace {

constexpr int kCheap = 1000;
constexpr int kDear = 100'000;

/// Frames that any span predicts well, unless `breaks(first, last)`; the anchor before them is frame -1.
template <class Breaks>
std::vector<BAdaptCosts> frames_with(int count, Breaks breaks) {
  std::vector<BAdaptCosts> frames(count);
  for (int last = 0; last < count; ++last) {
    for (int i = 0; i < kMaxMiniGopSize; ++i) {
      frames[last].last[i] = breaks(last - i - 1, last) ? kDear : kCheap;
      frames[last].middle[i] = frames[last].last[i] / 2;  // B pictures are priced at a higher QP.
    }
  }
  return frames;
}

TEST_CASE("mini-GOPs are as long as the frames predict each other, and are allowed") {
  const int most = GENERATE(1, 2, 4, 8);
  const int reach = GENERATE(1, 2, 4, 8, 16);
  CAPTURE(most, reach);
  const auto frames = frames_with(16, [&](int first, int last) { return last - first > reach; });
  CHECK(first_mini_gop_size(frames, most, kMaxBLayers) == std::min(most, reach));
  CHECK(first_mini_gop_size(std::span(frames).first(1), most, kMaxBLayers) == 1);
}

TEST_CASE("a mini-GOP ends on a frame that nothing predicts across") {
  const int frame = GENERATE(range(0, 4));
  const auto frames = frames_with(16, [&](int first, int last) { return first < frame && frame < last; });
  CHECK(first_mini_gop_size(frames, 8, kMaxBLayers) == frame + 1);
}

TEST_CASE("the last mini-GOP of a GOP is cut short where B pictures gain little") {
  auto frames = frames_with(8, [](int /*first*/, int /*last*/) { return false; });
  int shortened = 0;
  for (int middle = 0; middle < 2 * kCheap; middle += 10) {
    for (BAdaptCosts& frame : frames) std::ranges::fill(frame.middle, middle);
    const int usual = first_mini_gop_size(frames, 8, kMaxBLayers);
    const int ending = first_mini_gop_size(frames, 8, kMaxBLayers, true);
    CAPTURE(middle);
    if (middle == 0) CHECK(ending == 8);
    if (usual < 8) CHECK(ending < 8);
    shortened += usual == 8 && ending < 8 ? 1 : 0;
  }
  CHECK(shortened > 0);
}

TEST_CASE("a fade's weights are found, and noise is no fade") {
  const int seed = GENERATE(range(0, 40));
  test::Random random(seed);
  const Weights truth = seed % 4 == 0 ? Weights{} : Weights{random.between(20, 56), random.between(0, 30)};
  BrightnessSums sums{};
  for (int i = 0; i < 500; ++i) {
    const std::int64_t x = random.between(16 * 16, 16 * 235);
    const std::int64_t y =
        (x * truth.scale >> Weights::kShift) + 16L * truth.luma_offset + random.between(-16, 16);
    sums = sums + BrightnessSums{1, x, y, x * x, y * y, x * y};
  }
  const Weights found = find_fade(sums);
  CAPTURE(seed);
  CHECK(found.scale == truth.scale);
  CHECK(found.luma_offset == truth.luma_offset);
}

// A decoder seldom shows an error of one line here, as the last tap is so light.
TEST_CASE("intra refresh allows just the vectors that read no dirty line") {
  const Refresh refresh{.first = 3, .end = 4, .clean = {3, 2}};
  for (int i = 0; i < 3 * 4 * 2; ++i) {
    const auto [row, quadrant, reference] = std::tuple(i / 8, i / 2 % 4, i % 2);
    const int bottom = 16 * row + 8 * (quadrant / 2) + 7;
    const int edge = 16 * refresh.clean[reference];
    int wrong = 0;
    for (int y = -200; y <= 200; ++y) {
      const int luma = bottom + (y >> 2) + (y % 4 != 0 ? 3 : 0);        // 8.4.2.2.1
      const int chroma = bottom / 2 + (y >> 3) + (y % 8 != 0 ? 1 : 0);  // 8.4.2.2.2
      wrong +=
          refresh.allows(row, quadrant, y, reference) != (luma < edge - 3 && chroma < edge / 2 - 1) ? 1 : 0;
    }
    CAPTURE(row, quadrant, reference);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a forecast's tail has the key pictures, or the bands of intra refresh, that will come") {
  const int seed = GENERATE(range(0, 200));
  CAPTURE(seed);
  test::Random random(seed);
  const Geometry size(16, 16 * random.between(1, 40));
  const int gop = random.between(1, 50);
  const bool refreshes = seed % 2 == 0;
  const KeyCycle cycle(size, CodingTools({.low_latency = true, .gop = gop, .intra_refresh = refreshes}));
  const int run = refreshes ? std::min({gop, size.mb_height, kLongestCrossing}) : 1;
  const int position = random.between(1, refreshes ? 3 * gop : gop);
  std::string frames;
  for (int i = position, end = position + random.between(1, 120); i < end; ++i)
    frames += i >= gop && i % gop < run ? 'K' : '.';

  const Tail tail = cycle.tail(position, static_cast<int>(frames.size()));
  CHECK(tail.keys == std::ranges::count(frames, 'K'));
  CHECK(tail.before_key == static_cast<int>(std::min(frames.find('K'), frames.size())));
  CHECK(frames.substr(tail.before_key, tail.first_keys) == std::string(tail.first_keys, 'K'));
  CHECK((tail.first_keys > 0) == (tail.keys > 0));
  // The most is saved just before a run, and nothing is left after it.
  CHECK(cycle.phase(position) >= 0);
  CHECK(cycle.phase(position) <= cycle.phase(gop));
  CHECK(cycle.phase(gop + run) == 0);
}

TEST_CASE("B pictures are told that they settle late exactly when the next mini-GOP does not wait for them") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  test::Random random(seed);
  const VideoFormat format{.width = 64, .height = 64};
  const Settings settings{.maxrate = 1'000'000, .bufsize = 40'000 * random.between(10, 60)};
  const vpipe::h264::StreamSyntax syntax(format, settings, 1);
  Forecaster forecaster(format, settings, syntax);
  bool settled_late = false;
  for (std::int64_t first = 0; first < 200;) {
    const int size = first == 0 ? 1 : random.between(1, 8);
    for (int i = 0; i < size; ++i) {
      const PictureType type = first == 0 ? PictureType::i : i == 0 ? PictureType::p : PictureType::b;
      forecaster.add({.coded = first + i, .type = type, .layer = std::min(i, 1), .mini_gop_size = size},
                     first + i, {});
    }
    const Forecast forecast = forecaster.take(false);
    REQUIRE((forecast.settled < first) == settled_late);
    settled_late = forecast.settles_late;
    first += size;
  }
}

}  // namespace
}  // namespace vpipe
