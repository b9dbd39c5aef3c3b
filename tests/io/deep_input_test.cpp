// What a reader makes of deep, grey and HDR input, and the YUV4MPEG2 that holds such pictures.

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "io/read/frame_adapter.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "vpipe/io/packed_picture.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::io {
namespace {

/// One raw frame of 16x8 pixels, in a file that lasts as long as this.
struct RawInput {
  std::string path = std::filesystem::temp_directory_path() / ("vpipe-deep-" + std::to_string(getpid()));
  ReaderOptions options{.input = path, .raw_size = {16, 8}};

  RawInput(const std::string& pixels, const test::Bytes& bytes) {
    options.raw_format = pixels;
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }
  RawInput(const RawInput&) = delete;
  RawInput& operator=(const RawInput&) = delete;
  ~RawInput() { std::remove(path.c_str()); }
};

/// The picture that a lossless encoder gets for the reader's next frame.
test::Bytes exact_picture(Reader& reader) {
  const Settings settings{.reconstruction = true, .codec = Standard::hevc, .lossless = true};
  Encoder encoder(reader.format(), settings, test::echo_codec(reader.format()));
  REQUIRE(reader.next());
  encoder.submit(reader.frame());
  return test::packed(encoder.receive().value().reconstruction.value(), reader.format());
}

TEST_CASE("a reader's depth is 8 unless it is asked for another, or for the source's") {
  using Case = std::pair<const char*, int>;
  const auto [pixels, depth] = GENERATE(Case{"yuv420p", 8}, Case{"rgb24", 8}, Case{"p010le", 10},
                                        Case{"gray12le", 10}, Case{"yuv444p12be", 10}, Case{"gbrpf32le", 10});
  CAPTURE(pixels);
  RawInput input(pixels, test::Bytes(16 * 8 * 12));
  CHECK(Reader(input.options).format().bit_depth == 8);
  input.options.bit_depth = kSourceDepth;
  CHECK(Reader(input.options).format().bit_depth == depth);
  CHECK(!Reader(input.options).format().grey);
  input.options.bit_depth = 10;
  input.options.grey = true;
  const VideoFormat smaller = Reader(input.options).format_for({.size = {8, 4}});
  CHECK((smaller.bit_depth == 10 && smaller.grey));
  input.options.bit_depth = GENERATE(9, 12);
  CHECK_THROWS_AS(Reader(input.options), UsageError);
}

TEST_CASE("lossless input keeps its values, and so does the YUV4MPEG2 that is written of it") {
  using Case = std::pair<std::string, int>;
  const auto [pixels, depth] =
      GENERATE(Case{"gray", 8}, Case{"gray10be", 10}, Case{"gray12le", 12}, Case{"gray16le", 12},
               Case{"gray16be", 12}, Case{"yuv420p", 8}, Case{"yuv420p10le", 10}, Case{"yuv420p10be", 10});
  CAPTURE(pixels);
  const bool is_grey = pixels.starts_with("gray");
  test::Random random(depth);
  test::Bytes wanted;
  for (int i = 0; i < 16 * (is_grey ? 8 : 12); ++i) {
    const int sample = random.between(0, (1 << depth) - 1);
    wanted.push_back(sample);
    if (depth > 8) wanted.push_back(sample >> 8);
  }
  test::Bytes stored = wanted;
  for (std::size_t i = 0; pixels.ends_with("be") && i < stored.size(); i += 2)
    std::swap(stored[i], stored[i + 1]);
  RawInput input(pixels, stored);
  input.options.bit_depth = kSourceDepth;
  input.options.lossless = true;
  Reader reader(input.options);
  REQUIRE(reader.format().bit_depth == depth);
  REQUIRE(reader.format().grey == is_grey);
  test::Bytes picture = exact_picture(reader);
  CHECK(std::equal(wanted.begin(), wanted.end(), picture.begin()));

  const std::string copy = input.path + ".y4m";
  OutputFile file(copy);
  Y4mWriter writer(file, reader.format());
  for (const int frame : {1, 0})
    writer.write(frame, as_picture(packed_picture(picture.data(), reader.format())));
  file.publish();
  Reader again(ReaderOptions{.input = copy, .bit_depth = kSourceDepth, .lossless = true});
  for (int frame = 0; frame < 2; ++frame) CHECK((exact_picture(again) == picture));
  CHECK((!again.next() && again.is_intact()));
  std::remove(copy.c_str());
}

TEST_CASE("a lossless reader names a pixel format that cannot be kept") {
  const std::string pixels = GENERATE("rgb24", "yuv422p", "yuv420p12le", "yuva420p", "grayf32le");
  RawInput input(pixels, test::Bytes(16 * 8 * 60));
  input.options.lossless = true;
  CHECK(test::thrown([&] { return Reader(input.options); }).find("pixel format is " + pixels) !=
        std::string::npos);
}

TEST_CASE("a deep stream keeps HDR, with the metadata of its first frame or else of its container") {
  const auto frame = own(av_frame_alloc());
  frame->width = frame->height = 16;
  frame->format = AV_PIX_FMT_P010LE;
  frame->color_primaries = AVCOL_PRI_BT2020;
  frame->color_trc = AVCOL_TRC_SMPTE2084;
  frame->colorspace = AVCOL_SPC_BT2020_NCL;
  AVMasteringDisplayMetadata& display = *av_mastering_display_metadata_create_side_data(frame.get());
  display = {{{{17, 25}, {8, 25}}, {{53, 200}, {69, 100}}, {{3, 20}, {3, 50}}},
             {{3127, 10000}, {329, 1000}},
             {1, 200},
             {4000, 1},
             1,
             1};
  const VideoTraits video{.name = "clip",
                          .frame_rate = {25, 1},
                          .usual_rate = {25, 1},
                          .sample_aspect = {1, 1},
                          .hdr_metadata = {.light_levels = LightLevels{900, 300}}};
  const auto format_for = [&](Hdr hdr, int bit_depth) {
    return FrameAdapter(video, *frame, {}, {.hdr = hdr, .bit_depth = bit_depth}).format();
  };

  const VideoFormat kept = format_for(Hdr::automatic, kSourceDepth);
  CHECK((kept.color.primaries == 9 && kept.color.transfer == 16 && kept.color.matrix == 9));
  const std::array<std::array<int, 2>, 4> wanted{
      {{34000, 16000}, {13250, 34500}, {7500, 3000}, {15635, 16450}}};
  CHECK(kept.mastering_display.value().chromaticities == wanted);
  CHECK(kept.mastering_display.value().max_luminance == 40'000'000);
  CHECK(kept.mastering_display.value().min_luminance == 50);
  CHECK((kept.light_levels.value().max_cll == 900 && kept.light_levels.value().max_fall == 300));

  for (const VideoFormat& mapped : {format_for(Hdr::automatic, 8), format_for(Hdr::tonemap, 10)})
    CHECK((mapped.color.transfer == 1 && !mapped.mastering_display && !mapped.light_levels));
  CHECK(!format_for(Hdr::keep, 8).mastering_display);
  display.max_luminance = {1, 0};
  CHECK(!format_for(Hdr::keep, 10).mastering_display);
}

}  // namespace
}  // namespace vpipe::io
