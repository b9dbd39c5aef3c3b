// Intra macroblocks that are planned at once, and then coded in order.

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/lone_picture.hpp"

namespace vpipe::test {
namespace {

TEST_CASE("key pictures of every size of prediction conform, in any slices and profile", "[intra]") {
  const int seed = GENERATE(range(0, 36));
  CAPTURE(seed);
  Random random(seed);
  const auto content = static_cast<Content>(seed % kContents);
  const Video video = make_video(content, 16 * random.between(1, 9), 16 * random.between(1, 6), 2, seed);
  Settings settings{.preset = static_cast<Preset>(seed % 4)};
  settings.profile = std::array{Profile::high, Profile::main, Profile::baseline}.at(seed % 3);
  settings.gop = 1;
  settings.crf = random.between(8, kMaxQp);
  settings.slices = random.between(1, 3);
  check_conformance(video, settings);
}

TEST_CASE("a macroblock whose edges have gone out keeps to the limit with no I_PCM", "[intra]") {
  using gpu::h264::IntraSize;
  const auto size = GENERATE(IntraSize::whole, IntraSize::blocks8x8, IntraSize::blocks4x4);
  CAPTURE(size);
  const Video video = make_video(Content::noise, 64, 48, 1, 1);
  LonePicture picture(video, PictureType::i, 6, 1);
  const auto macroblocks = picture.binarise([&](gpu::h264::IntraPlan& plan) {
    plan.header = {size, 2, true};
    std::ranges::fill(plan.shortlists, gpu::h264::Shortlist{0x2222, 0});
  });
  // Intra 16x16 sends nothing before it knows its size, and so can still give way.
  const auto pcm = std::ranges::count_if(macroblocks, &MacroblockBins::pcm);
  CHECK(pcm == (size == IntraSize::whole ? std::ssize(macroblocks) : 0));
  CHECK(8 * picture.write_slices().size() <= macroblocks.size() * gpu::h264::kMaxMacroblockBits);
}

}  // namespace
}  // namespace vpipe::test
