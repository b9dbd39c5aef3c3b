// Conformance shows that any motion is coded rightly. These tests show that the quick stages find good
// motion.

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {
namespace {

struct BPictures {
  double bytes = 0;
  double psnr_y = 0;
};

/// The means over the B pictures of several textures that drift.
BPictures b_pictures_of(Preset preset) {
  BPictures sums;
  int count = 0;
  for (int seed = 0; seed < 6; ++seed) {
    // A warp of the quick sweep takes two rows, and loads sixteen macroblocks at once.
    const int columns = Random(seed).between(15, 19);
    const Video video = make_video(Content::drift, 16 * columns, 16 * (3 + seed % 2), 9, seed);
    const Encoded encoded =
        encode(video, {.preset = preset, .qp = 24, .statistics = true, .slices = 1 + seed / 4});
    for (const Packet& packet : encoded.packets) {
      if (packet.stats.type != PictureType::b) continue;
      ++count;
      sums.bytes += static_cast<double>(packet.data.size());
      sums.psnr_y += packet.stats.psnr_y.value();
    }
  }
  REQUIRE(count >= 30);
  return {sums.bytes / count, sums.psnr_y / count};
}

TEST_CASE("the quick presets follow steady motion nearly as well as slow does", "[motion]") {
  const BPictures slow = b_pictures_of(Preset::slow);
  for (const Preset preset : {Preset::fast, Preset::ultrafast}) {
    CAPTURE(preset);
    const BPictures quick = b_pictures_of(preset);
    CHECK(quick.bytes < 1.5 * slow.bytes);
    CHECK(quick.psnr_y > slow.psnr_y - 0.6);
  }
}

}  // namespace
}  // namespace vpipe::test
