// `Frame::stamp`: what the CPU draws, and that every other way into a picture draws the same.

#include <set>

#include "src/image/stamp.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/placed_frames.hpp"

namespace vpipe::test {
namespace {

Frame stamped(Frame frame, std::string_view text) {
  std::ranges::copy(text, frame.stamp.begin());
  return frame;
}

/// A picture of the one value 99, with `text` on it.
Video drawn(std::string_view text, const VideoFormat& to) {
  const Bytes flat(to.width, 99);
  const Frame frame{
      .planes = {{{flat.data(), 0}, {flat.data(), 0}, {flat.data(), 0}}},
      .format = FrameFormat{
          .width = to.width, .height = to.height, .full_range = to.color.full_range, .sample_step = 0}};
  return {to, {converted(stamped(frame, text), to)}};
}

TEST_CASE("a stamp is white text in a black box, and grows with the picture") {
  const std::vector<std::string> wanted{"...................",  //
                                        ".#..#........#####.",  //
                                        ".#..#....#.......#.",  //
                                        ".#..#....#......#..",  //
                                        ".#####..........#..",  //
                                        "....#....#.....#...",  //
                                        "....#....#.....#...",  //
                                        "....#..........#...",  //
                                        "..................."};
  const auto [width, height, dot] = GENERATE(table<int, int, int>(
      {{2, 2, 1}, {10, 6, 1}, {64, 48, 1}, {640, 480, 2}, {720, 1280, 3}, {1920, 1080, 4}}));
  const bool is_full = width == 64;
  const Video video = drawn("4:7", {.width = width, .height = height, .color = {.full_range = is_full}});
  const Picture picture = video.picture(0);
  int wrong = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const bool is_in_box = x / 2 * 2 < 19 * dot && y / 2 * 2 < 9 * dot;
      const bool is_lit = x < 19 * dot && y < 9 * dot && wanted[y / dot][x / dot] == '#';
      const int luma = !is_in_box ? 99 : is_lit ? (is_full ? 255 : 235) : is_full ? 0 : 16;
      if (picture[0].row(y)[x] != luma) ++wrong;
      for (int i = 1; i < 3; ++i) wrong += picture[i].row(y / 2)[x / 2] != (is_in_box ? 128 : 99) ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a stamp's characters all differ, and HDR gets its reference white") {
  std::set<Bytes> pictures;
  for (const char character : std::string_view("0123456789 -+:."))
    pictures.insert(drawn({&character, 1}, {.width = 8, .height = 10}).frames[0]);
  CHECK(pictures.size() == 15);
  for (const auto& [transfer, white] : {std::pair(16, 143), {18, 180}})
    CHECK(std::ranges::max(
              drawn("8", {.width = 8, .height = 10, .color = {.transfer = transfer}}).frames[0]) == white);
}

TEST_CASE("every encoder draws the same stamps from every memory, and leaves the caller's frames alone") {
  const int seed = GENERATE(range(0, 6));
  CAPTURE(seed);
  Random random(seed);
  Video video{{.width = seed % 2 == 0 ? 16 * random.between(1, 13) : 2 * random.between(1, 30),
               .height = 2 * random.between(1, 12)},
              {}};
  PlacedFrames placed;
  std::vector<Painted> painted;
  std::vector<Frame> frames;
  constexpr int kFrames = 12;
  painted.reserve(kFrames);
  for (int i = 0; i < kFrames; ++i) {
    const bool is_plain = i < 6;
    painted.emplace_back(kSpellings[is_plain ? 0 : random.between(0, 18)],
                         FrameFormat{.width = is_plain ? video.format.width : random.between(1, 50),
                                     .height = video.format.height,
                                     .fit = Fit::contain},
                         [&](char, double, double) { return random.between(0, 255); });
    std::string text(i == 0 ? 32 : i == 4 ? 0 : random.between(1, 32), ' ');
    for (char& character : text) character = kFontCharacters[random.between(0, 14)];
    frames.push_back(stamped(placed.place(painted[i], static_cast<Memory>(i % 3)), text));
    if (is_plain) frames[i].format.reset();
    video.frames.push_back(converted(stamped(painted[i].frame(), text), video.format));
  }
  const std::vector<Painted> before = painted;

  CHECK((converted_on_gpu(frames, video.format) == video.frames));
  const Settings settings{.qp = 0, .gop = 1};
  Encoder on_gpu(video.format, settings);
  CHECK((run(on_gpu, video, [&](std::size_t i) { return frames[i]; }).stream ==
         encode(video, settings).stream));
  Encoder on_cpu(video.format, {.reconstruction = true}, echo_codec(video.format));
  const Encoded echoed = run(on_cpu, video, [&](std::size_t i) {
    return frames[i].memory != Memory::device ? frames[i] : Frame{video.picture(i)};
  });
  CHECK((echoed.reconstructions == video.frames));

  for (int i = 0; i < kFrames; ++i) {
    Bytes now(before[i].planes[0].size());
    gpu::check(cudaMemcpy(now.data(), frames[i].planes[0].data, now.size(), cudaMemcpyDefault), "run a test");
    CHECK((now == before[i].planes[0]));
  }
}

TEST_CASE("a stamp with a character that the font lacks is refused") {
  const Painted painted(kSpellings[0], {.width = 16, .height = 16}, [](char, double, double) { return 0; });
  Encoder encoder({.width = 16, .height = 16}, {});
  for (const char* text : {"12h30", "1\n", "\xe9"}) {
    CHECK_THROWS_AS(encoder.submit(stamped(painted.frame(), text)), UsageError);
    CHECK_THROWS_AS(drawn(text, {.width = 16, .height = 16}), UsageError);
  }
  CHECK((drawn({"1\0x", 3}, {.width = 16, .height = 16}).frames ==
         drawn("1", {.width = 16, .height = 16}).frames));
}

}  // namespace
}  // namespace vpipe::test
