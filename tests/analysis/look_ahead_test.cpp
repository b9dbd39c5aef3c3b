#include "vpipe/look_ahead.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <thread>

#include "tests/analysis/arena.hpp"
#include "vpipe/device.hpp"
#include "vpipe/stages.hpp"

namespace vpipe::test {
namespace {

/// A `FrameAnalysis` that owns its arrays.
struct Kept {
  std::array<std::int64_t, 5> figures;
  bool scene_cut;
  Bytes macroblocks;
  std::vector<float> offsets;
  Bytes picture;

  bool operator==(const Kept&) const = default;

  [[nodiscard]] MacroblockAnalysis macroblock(int index) const {
    return reinterpret_cast<const MacroblockAnalysis*>(macroblocks.data())[index];
  }
};

class Session {
 public:
  Session(const VideoFormat& format, const LookAheadSettings& settings)
      : look_ahead(format, settings), format_(format) {}

  bool receive() {
    const auto got = look_ahead.receive(arena.stream());
    if (!got) return false;
    Kept& kept = results.emplace_back(
        Kept{{got->frame, got->pts, got->duration, static_cast<std::int64_t>(got->inter_cost),
              static_cast<std::int64_t>(got->intra_cost)},
             got->scene_cut,
             Bytes(got->macroblocks.size_bytes()),
             std::vector<float>(got->qp_offsets.size()),
             {}});
    arena.copy(kept.macroblocks.data(), got->macroblocks.data(), got->macroblocks.size_bytes());
    arena.copy(kept.offsets.data(), got->qp_offsets.data(), got->qp_offsets.size_bytes());
    kept.picture.resize(got->picture ? format_.width * format_.height * 3 / 2 : 0);
    for (int i = 0, at = 0; i < 3 && got->picture; ++i) {
      const int divisor = i == 0 ? 1 : 2;
      for (int y = 0; y < format_.height / divisor; ++y, at += format_.width / divisor)
        arena.copy(&kept.picture[at], (*got->picture)[i].row(y), format_.width / divisor);
    }
    if (got->memory == Memory::host) arena.contents();
    return true;
  }

  std::vector<Kept> finish() {
    look_ahead.finish();
    while (receive()) continue;
    arena.contents();
    return results;
  }

  std::vector<Kept> results;
  Arena arena;
  LookAhead look_ahead;

 private:
  VideoFormat format_;
};

std::vector<Kept> analyse(const Video& video, const LookAheadSettings& settings) {
  Session session(video.format, settings);
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    session.look_ahead.submit({.planes = video.picture(i)});
    session.receive();
  }
  return session.finish();
}

Picture planes_at(const std::uint8_t* data, const VideoFormat& format) {
  const int area = format.width * format.height;
  return {{{data, format.width}, {data + area, format.width / 2}, {data + area * 5 / 4, format.width / 2}}};
}

std::optional<int> any_processor() {
  return GENERATE(std::optional<int>(), std::optional<int>(0));
}

TEST_CASE("a look-ahead on the GPU matches its twin, from any memory and whenever it is asked") {
  const int seed = GENERATE(range(0, 2 * kContents));
  CAPTURE(seed);
  Random random(seed);
  const int width = 2 * random.between(1, 40);
  const Video video = make_video(static_cast<Content>(seed % kContents), width, 2 * random.between(1, 24),
                                 seed % 4 == 1 ? 70 : 11, seed);
  const auto run = [&](std::optional<int> gpu) {
    Session session(video.format, {.gpu = gpu,
                                   .depth = std::array{0, 5, 1, 32, 9}[seed % 5],
                                   .strength = 0.7 * (1 + seed % 11),
                                   .denoise = seed % 3,
                                   .pictures = seed % 3 != 0,
                                   .results = gpu && seed >= kContents ? Memory::device : Memory::host});
    for (int i = 0; i < std::ssize(video.frames); ++i) {
      const Memory memory = gpu && random.between(0, 1) == 0 ? Memory::device : Memory::host;
      Frame frame{planes_at(session.arena.put(video.frames[i], memory), video.format),
                  3 * i,
                  memory,
                  session.arena.stream(),
                  {},
                  i};
      if (seed % 3 == 2 && i % 7 < 6)  // It is converted and scaled.
        frame.format = {.pixels = PixelFormat::grey, .width = width / 2, .height = video.format.height};
      session.look_ahead.submit(frame);
      while (session.look_ahead.full() || (seed % 8 != 1 && random.between(0, 3) == 0)) session.receive();
    }
    return session.finish();
  };
  const auto expected = run(std::nullopt);
  REQUIRE(expected.size() == video.frames.size());
  CHECK(std::ranges::equal(std::span(expected[9].figures).first(3), std::array{9, 27, 9}));
  CHECK((run(0) == expected));
}

TEST_CASE("a look-ahead that is kept full, so that its batches overlap, gives the same results") {
  const int depth = GENERATE(0, 3);
  CAPTURE(depth);
  const int scale = probe_gpu(0).emulated ? 1 : 20;  // A GPU needs this much work for batches to overlap.
  const Video video = make_video(Content::drift, 64 * scale, 32 * scale, 40, depth);
  const LookAheadSettings settings{.gpu = 0, .depth = depth};
  Session session(video.format, settings);
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    if (session.look_ahead.full()) session.receive();
    session.look_ahead.submit({video.picture(i)});
  }
  CHECK((session.finish() == analyse(video, settings)));
}

TEST_CASE("a look-ahead finds motion and cuts, and favours what later frames show") {
  constexpr int kWidth = 96;
  const Video wide = make_video(Content::drift, kWidth + 40, 96, 1, 3);
  Video video{{.width = kWidth, .height = 64}, {}};
  for (int t = 0; t < 6; ++t) {
    Picture view = wide.picture(0);
    view[0].data = view[0].row(20 - t) + 3 * t;
    video.frames.push_back(packed(view, kWidth, 64));
  }
  video = joined(video, make_video(Content::noise, kWidth, 64, 3, 4));
  const auto gpu = any_processor();
  const auto frames = analyse(video, {.gpu = gpu});
  constexpr int kInner = kWidth / 16 + 2;
  for (int t = 0; t < 9; ++t) {
    CAPTURE(t);
    CHECK(frames[t].scene_cut == (t == 6));
    const MacroblockAnalysis block = frames[t].macroblock(kInner);
    if (t == 0) CHECK(block.inter_cost == block.intra_cost);
    if (t > 0 && t < 6)
      CHECK(std::array<int, 3>{block.quarters_x, block.quarters_y, static_cast<int>(block.inter_cost)} ==
            std::array{12, -4, 0});
    if (t > 0 && t < 6) CHECK(frames[t].offsets[kInner] > frames[t - 1].offsets[kInner]);
    if (t >= 5) CHECK(frames[t].offsets[kInner] > -0.5);
  }
  // Six frames show it, which is a little under 2.6 doublings.
  CHECK(frames[0].offsets[kInner] < -4.2);
  CHECK(frames[0].offsets[kInner] > -5.2);
  CHECK(analyse(video, {.gpu = gpu, .depth = 1})[0].offsets[kInner] >= -2);
  CHECK(analyse(video, {.gpu = gpu, .strength = 0})[0].offsets[kInner] == 0);
}

TEST_CASE("a deep look-ahead sees further than the encoder's own does") {
  Video video = make_video(Content::noise, 16, 16, 1, 1);
  video.frames.resize(100, Bytes(video.frames[0]));
  const auto deepest = analyse(video, {.depth = kMaxLookAheadDepth});
  CHECK(deepest[0].offsets[0] < analyse(video, {.depth = 64})[0].offsets[0]);
  CHECK(deepest[99].offsets[0] == 0);
  CHECK((analyse(video, {.gpu = 0, .depth = kMaxLookAheadDepth}) == deepest));
}

TEST_CASE("a look-ahead's pictures are the denoiser's") {
  const Video video = make_video(Content::drift, 34, 18, 1, 1);
  Bytes luma(34 * 18);
  Stages().denoise({{{{video.frames[0].data(), 34, 34, 18}, {luma.data(), 34, 34, 18}}}}, 4);
  const auto gpu = any_processor();
  CHECK((analyse(video, {.gpu = gpu, .pictures = true})[0].picture == video.frames[0]));
  CHECK((bytes_of(analyse(video, {.gpu = gpu, .denoise = 4, .pictures = true})[0].picture.data(),
                  luma.size()) == luma));
}

TEST_CASE("frames written behind slow work, and overwritten at once, give the same analysis", "[held]") {
  const Video video = make_video(Content::patchwork, 48, 32, 20, 2);
  const auto expected = analyse(video, {.gpu = 0});
  Session session(video.format, {.gpu = 0});
  std::vector<const std::uint8_t*> frames;
  for (const Bytes& frame : video.frames) frames.push_back(session.arena.put(frame, Memory::device));
  auto* canvas = session.arena.room<std::uint8_t>(video.frames[0].size(), Memory::device);
  {
    const Gate gate(session.arena.stream());
    for (const std::uint8_t* frame : frames) {
      session.arena.copy(canvas, frame, video.frames[0].size());
      session.look_ahead.submit({planes_at(canvas, video.format), 0, Memory::device, session.arena.stream()});
    }
    CHECK(gate.holds());
  }
  CHECK((session.finish() == expected));
}

TEST_CASE("results on the device stay until the reader's stream has read them", "[held]") {
  const Video video = make_video(Content::patchwork, 32, 32, 34, 2);
  const auto expected = analyse(video, {.depth = 1});
  Arena arena;
  auto* copy = arena.room<MacroblockAnalysis>(4, Memory::device);
  LookAhead look_ahead(video.format, {.gpu = 0, .depth = 1, .results = Memory::device});
  std::size_t next = 0;
  const auto fill = [&] {
    for (; !look_ahead.full(); ++next) look_ahead.submit({video.picture(next)});
  };
  fill();
  const auto first = look_ahead.receive(arena.stream());
  {
    const Gate gate(arena.stream());
    arena.copy(copy, first->macroblocks.data(), first->macroblocks.size_bytes());
    for (int i = 0; i < 7; ++i) REQUIRE(look_ahead.receive(arena.stream()));
    fill();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Time to overwrite them, were it wrong.
    CHECK(gate.holds());
  }
  CHECK((arena.contents()[0] == expected[0].macroblocks));
}

TEST_CASE("a look-ahead's delay and memory are bounded, and calls out of order are refused") {
  const auto gpu = any_processor();
  const Video video = make_video(Content::flat, 16, 16, 1, 1);
  const Frame frame{video.picture(0)};
  LookAhead look_ahead(video.format, {.gpu = gpu, .depth = 3});
  for (int i = 0; i < 6; ++i) {
    look_ahead.submit(frame);
    CHECK(look_ahead.receive().has_value() == (i >= 3));
  }
  const std::size_t memory = look_ahead.device_memory();
  CHECK((memory > 0) == gpu.has_value());
  CHECK_REFUSED(look_ahead.submit({}), "plane 0");
  CHECK_REFUSED(look_ahead.submit({frame.planes, 0, Memory::device}), "device memory");
  for (int i = 0; i < 24; ++i) look_ahead.submit(frame);
  CHECK_REFUSED(look_ahead.submit(frame), "full");
  look_ahead.finish();
  for (int i = 3; i < 20; ++i) REQUIRE(look_ahead.receive().value().frame == i);
  CHECK_REFUSED(look_ahead.submit(frame), "after finish");
  CHECK(look_ahead.device_memory() == memory);

  CHECK_REFUSED(LookAhead(video.format, {.gpu = gpu, .depth = -1}), "depth");
  CHECK_REFUSED(LookAhead(video.format, {.gpu = gpu, .strength = NAN}), "strength");
  CHECK_REFUSED(LookAhead(video.format, {.gpu = gpu, .denoise = 11}), "denoise");
  CHECK_REFUSED(LookAhead(video.format, {.results = Memory::device}), "need a GPU");
  CHECK_THROWS_AS(LookAhead({.width = 15, .height = 16}, {.gpu = gpu}), Error);
}

}  // namespace
}  // namespace vpipe::test
