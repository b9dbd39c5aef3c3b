#include "src/h264/headers.hpp"

#include <map>

#include "src/h264/level.hpp"
#include "src/h264/stream_syntax.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::h264 {
namespace {

/// The fields of an SPS, read as 7.3.2.1.1 and E.1.1 lay them out.
class Sps {
 public:
  explicit Sps(const VideoFormat& format, const Settings& settings = {.profile = Profile::baseline}) {
    const Headers headers(format, Tools(settings));
    for (int zeros = 0; const std::uint8_t byte : test::nal_units(headers.prefix({}))[0].subspan(5)) {
      if (zeros != 2 || byte != 3) bytes_.push_back(byte);
      zeros = byte == 0 ? zeros + 1 : 0;
    }
    read({{"profile", 8}, {"constraints", 8}, {"level", 8}, {"id", 0}});
    if (fields["profile"] == 100)
      read({{"chroma_format", 0}, {"luma_depth", 0}, {"chroma_depth", 0}, {"bypass", 1}, {"matrices", 1}});
    read({{"log2_frame_num", 0}, {"poc_type", 0}});
    if (fields["poc_type"] == 0) read({{"log2_poc", 0}});
    read(
        {{"references", 0}, {"gaps", 1}, {"width", 0}, {"height", 0}, {"frames_only", 1}, {"direct_8x8", 1}});
    if (u(1) != 0) read({{"crop_left", 0}, {"crop_right", 0}, {"crop_top", 0}, {"crop_bottom", 0}});
    REQUIRE(u(1) == 1);
    if (u(1) != 0 && (fields["aspect"] = u(8)) == 255) read({{"sar_width", 16}, {"sar_height", 16}});
    REQUIRE(u(1) == 0);
    if (u(1) != 0) {
      read({{"video_format", 3}, {"full_range", 1}});
      if (u(1) != 0) read({{"primaries", 8}, {"transfer", 8}, {"matrix", 8}});
    }
    REQUIRE(u(2) == 1);
    read({{"tick", 32}, {"time_scale", 32}, {"fixed_rate", 1}});
    REQUIRE(u(4) == 1);
    read({{"unrestricted", 1},
          {"max_bytes", 0},
          {"max_bits", 0},
          {"mv_x", 0},
          {"mv_y", 0},
          {"reorder", 0},
          {"dpb", 0}});
    REQUIRE(u(1) == 1);
    REQUIRE((position_ + 7) / 8 == bytes_.size());
  }

  std::map<std::string, std::int64_t> fields;

 private:
  std::int64_t u(int bits) {
    std::int64_t value = 0;
    for (; bits > 0; --bits, ++position_)
      value = 2 * value + (bytes_.at(position_ / 8) >> (7 - position_ % 8) & 1);
    return value;
  }

  /// A length of 0 is ue(v).
  void read(std::initializer_list<std::pair<const char*, int>> elements) {
    for (const auto& [name, length] : elements) {
      int zeros = 0;
      while (length == 0 && u(1) == 0) ++zeros;
      fields[name] = (1 << zeros) - 1 + u(length + zeros);
    }
  }

  test::Bytes bytes_;
  std::size_t position_ = 0;
};

TEST_CASE("the level is the lowest that holds the size and the rate") {
  const auto [width, height, fps, level] = GENERATE(table<int, int, int, int>({{176, 144, 15, 10},
                                                                               {352, 288, 30, 13},
                                                                               {720, 576, 25, 30},
                                                                               {1280, 720, 30, 31},
                                                                               {1280, 720, 60, 32},
                                                                               {1920, 1080, 30, 40},
                                                                               {1920, 1080, 60, 42},
                                                                               {3840, 2160, 30, 51},
                                                                               {3840, 2160, 60, 52},
                                                                               {7680, 4320, 30, 60},
                                                                               {4096, 16, 1, 40}}));
  CHECK(Sps({width, height, {fps, 1}}).fields.at("level") == level);
}

TEST_CASE("the level holds the bitrate, the buffer and the slices too") {
  const auto level_of = [](const Settings& settings, const VideoFormat& format = {1920, 1080, {30, 1}}) {
    return Sps(format, settings).fields.at("level");
  };
  CHECK(level_of({.maxrate = 25'000'000}) == 40);
  CHECK(level_of({.maxrate = 25'001'000}) == 41);
  CHECK(level_of({.profile = Profile::main, .maxrate = 25'000'000}) == 41);
  CHECK(level_of({.maxrate = 4'000'000, .bufsize = 32'000'000}) == 41);
  CHECK(level_of({.bitrate = 100'000'000}) == 50);
  CHECK(level_of({.profile = Profile::main, .maxrate = kMaxBitrate}) == 62);
  CHECK(level_of({.maxrate = 2'000'000}, {352, 288, {30, 1}}) == 20);
  CHECK(level_of({.slices = 60}, {720, 1280, {30, 1}}) == 31);
  CHECK(level_of({.slices = 61}, {720, 1280, {30, 1}}) == 32);
  CHECK(level_of({}, {.width = 1920, .height = 1080, .frame_rate = {20, 1}, .usual_rate = {60, 1}}) == 42);
}

TEST_CASE("the SPS states the profile, cropping, timing, aspect, colour and no reordering") {
  const auto fields = Sps({1918, 1080, {30000, 1001}, {80, 66}, {1, 13, 6, true}}).fields;
  const std::map<std::string, int> expected{
      {"profile", 66},       {"constraints", 0xc0}, {"crop_right", 1},  {"crop_bottom", 4}, {"tick", 1001},
      {"time_scale", 60000}, {"sar_width", 40},     {"sar_height", 33}, {"full_range", 1},  {"primaries", 1},
      {"transfer", 13},      {"matrix", 6},         {"reorder", 0},     {"dpb", 2}};
  for (const auto& [name, value] : expected) {
    CAPTURE(name);
    CHECK(fields.at(name) == value);
  }
}

TEST_CASE("the SPS asks for no more stored and delayed frames than the B-frames need") {
  const auto [profile, bframes, profile_idc, reorder, dpb, level] =
      GENERATE(table<Profile, int, int, int, int, int>({{Profile::main, 0, 77, 0, 2, 40},
                                                        {Profile::main, 1, 77, 1, 2, 40},
                                                        {Profile::high, 3, 100, 2, 3, 40},
                                                        {Profile::high, 7, 100, 3, 4, 40},
                                                        {Profile::high, 16, 100, 4, 5, 50}}));
  CAPTURE(bframes);
  const auto fields = Sps({1920, 1080, {30, 1}}, {.profile = profile, .bframes = bframes}).fields;
  CHECK(fields.at("profile") == profile_idc);
  CHECK(fields.at("reorder") == reorder);
  CHECK(fields.at("dpb") == dpb);
  CHECK(fields.at("level") == level);
}

TEST_CASE("any aspect ratio is kept as nearly as 16 bits allow") {
  const int seed = GENERATE(range(0, 50));
  test::Random random(seed);
  const int den = random.between(1000, 1 << (10 + seed % 18));
  const Rational sar{random.between(den + 1, 4 * den), den};
  const auto fields = Sps({16, 16, {25, 1}, sar}).fields;
  CAPTURE(sar.num, sar.den);
  CHECK(std::abs(1.0 * fields.at("sar_width") / fields.at("sar_height") * sar.den / sar.num - 1) < 1e-3);
}

// `StreamSyntax::fallback_bits` counts on this length.
TEST_CASE("a long-term reference fits a DPB of two frames, and a slice header of four bytes") {
  const VideoFormat format{.width = 64, .height = 48};
  const Settings settings{.preset = GENERATE(Preset::fast, Preset::medium), .low_latency = true};
  CHECK(Sps(format, settings).fields["references"] == 2);
  StreamSyntax syntax(format, settings, 1);
  test::Random random(1);
  PicturePlan plan;
  syntax.choose_references(plan);
  for (int frame = 1, held = 1; frame < 200; ++frame) {
    const bool holds = plan.long_term.lists || plan.long_term.replaces;
    plan = {
        .frame = frame,
        .type = PictureType::p,
        .long_term = {.lists = holds && random.between(0, 2) != 0, .replaces = random.between(0, 3) == 0}};
    syntax.choose_references(plan);
    held += 1 - static_cast<int>(plan.dropped.size());
    CAPTURE(frame);
    REQUIRE(held == 2);
    REQUIRE(syntax.slice_header(plan).bits() <= 32);
  }
}

}  // namespace
}  // namespace vpipe::h264
