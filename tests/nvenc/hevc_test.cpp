// What differs for HEVC: its capabilities, its NAL units, and its maps of QPs.

#include "tests/nvenc/client.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

constexpr int kVps = 32;
constexpr int kSps = 33;
constexpr int kPps = 34;
constexpr int kDelimiter = 35;
constexpr int kFiller = 38;
constexpr int kPrefixSei = 39;

struct HevcClient : Client {
  explicit HevcClient(Content content = Content::drift)
      : Client(make_video(content, 64, 48, 5, 1), NV_ENC_PRESET_P3_GUID, true, NV_ENC_CODEC_HEVC_GUID) {}

  [[nodiscard]] int capability(NV_ENC_CAPS which) const {
    NV_ENC_CAPS_PARAM params{.version = NV_ENC_CAPS_PARAM_VER, .capsToQuery = which};
    int value = -1;
    check(api().nvEncGetEncodeCaps(session, NV_ENC_CODEC_HEVC_GUID, &params, &value));
    return value;
  }

  void encode(int frames, const Change& change = {}) {
    start(4);
    run(frames, change);
    finish();
  }
};

/// Every slice counts as type 0.
std::vector<int> hevc_types(const Bytes& stream) {
  std::vector<int> types;
  for (const auto unit : nal_units(stream)) types.push_back(unit[4] >> 1 < kVps ? 0 : unit[4] >> 1);
  return types;
}

/// What the preset's configuration stands for at the QP of `fix_qps`.
Settings fix_qps(Client& client) {
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
  client.rate.constQP = {.qpInterP = 30, .qpInterB = 32, .qpIntra = 27};
  return {.preset = Preset::fast,
          .tune = Tune::psnr,
          .qp = 30,
          .bframes = 3,
          .look_ahead = 0,
          .scene_cuts = false,
          .b_adapt = false,
          .b_layers = 2,
          .i_qp = 27,
          .b_qp = 32,
          .codec = Standard::hevc};
}

TEST_CASE("what HEVC lacks is reported as absent, and refused with its name") {
  struct Lack {
    const char* word;
    std::optional<NV_ENC_CAPS> capability;
    void (*ask)(Client&);
  };
  const Lack lacks[] = {
      {"profile", {}, [](Client& c) { c.config.profileGUID = NV_ENC_HEVC_PROFILE_FREXT_GUID; }},
      {"4:4:4", NV_ENC_CAPS_SUPPORT_YUV444_ENCODE, [](Client& c) { c.hevc.chromaFormatIDC = 3; }},
      {"alpha", NV_ENC_CAPS_SUPPORT_ALPHA_LAYER_ENCODING,
       [](Client& c) { c.hevc.enableAlphaLayerEncoding = 1; }},
      {"intra refresh", NV_ENC_CAPS_SUPPORT_INTRA_REFRESH,
       [](Client& c) { c.hevc.intraRefreshPeriod = c.hevc.enableIntraRefresh = 1; }},
      {"emphasis", NV_ENC_CAPS_SUPPORT_EMPHASIS_LEVEL_MAP,
       [](Client& c) { c.rate.qpMapMode = NV_ENC_QP_MAP_EMPHASIS; }},
      {"one slice", {}, [](Client& c) { c.hevc.sliceMode = c.hevc.sliceModeData = 3; }},
      {"IDs", {}, [](Client& c) { c.hevc.vpsId = 1; }}};
  for (const auto& [word, capability, ask] : lacks) {
    HevcClient client;
    ask(client);
    CAPTURE(word);
    CHECK(api().nvEncInitializeEncoder(client.session, &client.init) == NV_ENC_ERR_UNSUPPORTED_PARAM);
    CHECK(client.error().find(word) != std::string::npos);
    if (capability) CHECK(client.capability(*capability) == 0);
  }
  CHECK(HevcClient().capability(NV_ENC_CAPS_LEVEL_MAX) == NV_ENC_LEVEL_HEVC_62);
}

TEST_CASE("HEVC has libvpipe's bytes, and a map's value holds for a CTB of 32") {
  HevcClient client;
  const Settings settings = fix_qps(client);
  client.rate.qpMapMode = NV_ENC_QP_MAP_DELTA;
  std::int8_t map[] = {-6, 0, 3, 6};
  client.encode(5, [&](NV_ENC_PIC_PARAMS& picture) {
    picture.qpDeltaMap = map;
    picture.qpDeltaMapSize = sizeof map;
  });
  const std::vector<float> offsets{-6, -6, 0, 0, -6, -6, 0, 0, 3, 3, 6, 6};
  Encoder encoder(client.video.format, settings);
  const Encoded expected =
      run_directed(encoder, client.video, [&](std::size_t) { return Directions{.qp_offsets = offsets}; });
  CHECK(client.stream() == expected.stream);
}

TEST_CASE("an access unit of HEVC has the delimiter, the messages and the filler that were asked for") {
  HevcClient client(Content::flat);
  client.config.frameIntervalP = 1;
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CBR;
  client.rate.averageBitRate = 200'000;
  client.rate.vbvBufferSize = 16'000;
  client.hevc.outputAUD = client.hevc.enableFillerDataInsertion = client.init.reportSliceOffsets = 1;
  client.hevc.level = NV_ENC_LEVEL_HEVC_41;
  std::array<std::uint8_t, 17> payload{};
  payload.fill(7);
  NV_ENC_SEI_PAYLOAD sei{.payloadSize = payload.size(), .payloadType = 5, .payload = payload.data()};
  client.encode(3, [&](NV_ENC_PIC_PARAMS& picture) {
    picture.codecPicParams.hevcPicParams = {.seiPayloadArrayCnt = 1, .seiPayloadArray = &sei};
  });
  CHECK(hevc_types(client.units[0].bytes) ==
        std::vector{kDelimiter, kVps, kSps, kPps, kPrefixSei, 0, kFiller});
  CHECK(hevc_types(client.units[2].bytes) == std::vector{kDelimiter, kPrefixSei, 0, kFiller});
  CHECK(client.units[2].bytes.size() == 200'000 / 25 / 8);
  CHECK(client.units[2].lock.numSlices == 1);
  const Bytes sets = client.parameter_sets();
  CHECK(hevc_types(sets) == std::vector{kVps, kSps, kPps});
  CHECK(std::ranges::count(nal_units(sets)[1], NV_ENC_LEVEL_HEVC_41) > 0);
}

TEST_CASE("the mastering display and the light levels of API 13.0 become SEI messages") {
  HevcClient client;
  constexpr std::uint32_t kOutputsBoth = 3 << 23;
  reinterpret_cast<std::uint32_t*>(&client.hevc)[4] |= kOutputsBoth;
  const struct {
    std::uint16_t points[8];
    std::uint32_t luminances[2];
  } display{{0x101, 0x102, 0x103, 0x104, 0x105, 0x106, 0x107, 0x108}, {0x1020304, 0x50607}};
  const std::uint16_t levels[] = {0x3e8, 0x190};
  client.encode(1, [&](NV_ENC_PIC_PARAMS& picture) {
    auto* const pointers = reinterpret_cast<const void**>(&picture.codecPicParams);
    pointers[15] = levels;
    pointers[16] = &display;
  });
  const auto holds = [&](const Bytes& part) {
    const Bytes& unit = client.units[0].bytes;
    return std::search(unit.begin(), unit.end(), part.begin(), part.end()) != unit.end();
  };
  CHECK(holds({137, 24, 1, 1, 1, 2, 1, 3, 1, 4, 1, 5, 1, 6, 1, 7, 1, 8, 1, 2, 3, 4, 0, 5, 6, 7}));
  CHECK(holds({144, 4, 3, 0xe8, 1, 0x90}));
}

TEST_CASE("a session keeps its codec") {
  HevcClient client;
  client.start(4);
  client.init.encodeGUID = NV_ENC_CODEC_H264_GUID;
  CHECK(client.reconfigure() == NV_ENC_ERR_INVALID_PARAM);
  CHECK(client.error().find("codec") != std::string::npos);
}

}  // namespace
}  // namespace vpipe::test
