// What a caller may ask of a stream, before it starts and while it runs.

#include <algorithm>
#include <numeric>

#include "tests/nvenc/client.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

using Types = std::vector<int>;

Video moving(int frames) {
  return make_video(Content::drift, 96, 64, frames, 1);
}

std::size_t bytes_of(const Client& client, int first, int end) {
  return std::accumulate(&client.units[first], &client.units[end - 1] + 1, std::size_t{0},
                         [](std::size_t sum, const Unit& unit) { return sum + unit.bytes.size(); });
}

bool holds(const Bytes& bytes, const Bytes& part) {
  return std::search(bytes.begin(), bytes.end(), part.begin(), part.end()) != bytes.end();
}

TEST_CASE("delimiters, parameter sets, SEI and slices are where the caller asks") {
  Client client(moving(4), NV_ENC_PRESET_P1_GUID);
  const auto [disabled, repeated] = GENERATE(std::pair(0, 0), std::pair(0, 1), std::pair(1, 0));
  client.h264.disableSPSPPS = disabled;
  client.h264.repeatSPSPPS = repeated;
  client.h264.outputAUD = client.init.reportSliceOffsets = 1;
  client.h264.idrPeriod = 3;
  client.h264.sliceMode = client.h264.sliceModeData = 2;
  client.start(1);
  Bytes caption{0x26, 0, 0x31, 9, 9};
  NV_ENC_SEI_PAYLOAD sei{5, 4, caption.data()};
  client.run(1);
  client.run(1, [](auto& picture) { picture.encodePicFlags = NV_ENC_PIC_FLAG_OUTPUT_SPSPPS; });
  client.run(1, [&](auto& picture) {
    picture.codecPicParams.h264PicParams = {.seiPayloadArrayCnt = 1, .seiPayloadArray = &sei};
  });
  client.run(1);

  const Types with_sets{9, 7, 8, 5, 5};
  const Types without{9, 5, 5};
  CHECK(nal_types(client.units[0].bytes) == (disabled ? without : with_sets));
  CHECK(nal_types(client.units[1].bytes) == Types{9, 7, 8, 1, 1});
  CHECK(nal_types(client.units[2].bytes) == Types{9, 6, 1, 1});
  CHECK(nal_types(client.units[3].bytes) == (repeated ? with_sets : without));
  CHECK(holds(client.units[2].bytes, {6, 4, 5, 0x26, 0, 0x31, 9, 9}));
  for (const Unit& unit : client.units) {
    const auto nals = nal_units(unit.bytes);
    REQUIRE(unit.slice_offsets.size() == 2);
    CHECK(&unit.bytes[unit.slice_offsets[1]] == nals.back().data());
  }
  Bytes whole = client.parameter_sets();
  std::ranges::copy(client.stream(), std::back_inserter(whole));
  CHECK(decoded(whole).size() == 4);
}

TEST_CASE("the VUI, the profile and the level are the caller's") {
  Client client(moving(1));
  client.config.profileGUID = NV_ENC_H264_PROFILE_MAIN_GUID;
  client.h264.level = NV_ENC_LEVEL_H264_41;
  client.init.darWidth = 2;
  client.init.darHeight = 1;
  client.init.frameRateNum = 60'000;
  client.init.frameRateDen = 2002;
  auto& vui = client.h264.h264VUIParameters;
  vui.videoSignalTypePresentFlag = vui.colourDescriptionPresentFlag = vui.videoFullRangeFlag = 1;
  vui.colourMatrix = static_cast<decltype(vui.colourMatrix)>(9);
  vui.overscanInfoPresentFlag = vui.chromaSampleLocationFlag = 1;
  vui.chromaSampleLocationTop = vui.chromaSampleLocationBot = 2;
  const VideoFormat format{96, 64, {30'000, 1001}, {4, 3}, {.matrix = 9, .full_range = true}};
  const Settings settings{.preset = Preset::fast,
                          .profile = Profile::main,
                          .tune = Tune::psnr,
                          .bframes = 3,
                          .level = 41,
                          .vui = {.overscan_appropriate = false, .chroma_location = 2}};
  const Bytes sets = client.parameter_sets();
  CHECK(sets == parameter_sets(format, settings));
  CHECK((sets[5] == 77 && sets[7] == 41));

  client.h264.entropyCodingMode = NV_ENC_H264_ENTROPY_CODING_MODE_CAVLC;
  CHECK(client.parameter_sets()[5] == 66);
}

TEST_CASE("each picture has the QP of its type, or one within the limits") {
  Client client(moving(9));
  const bool is_fixed = GENERATE(true, false);
  client.rate.constQP = {.qpInterP = 30, .qpInterB = 33, .qpIntra = 18};
  client.rate.rateControlMode = is_fixed ? NV_ENC_PARAMS_RC_CONSTQP : NV_ENC_PARAMS_RC_VBR;
  client.rate.enableMinQP = client.rate.enableMaxQP = 1;
  client.rate.minQP = {22, 22, 22};
  client.rate.maxQP = {25, 25, 25};
  client.start(4);
  client.run(9);
  client.finish();
  for (const Unit& unit : client.units) {
    const NV_ENC_PIC_TYPE type = unit.lock.pictureType;
    const unsigned qp = unit.lock.frameAvgQP;
    CHECK(qp == (!is_fixed                   ? std::clamp(qp, 22U, 25U)
                 : type == NV_ENC_PIC_TYPE_B ? 33
                 : type == NV_ENC_PIC_TYPE_P ? 30
                                             : 18));
  }
}

TEST_CASE("a QP map moves the QPs") {
  const auto [mode, value, qp] =
      GENERATE(std::tuple(NV_ENC_QP_MAP_DELTA, 5, 28U), std::tuple(NV_ENC_QP_MAP_EMPHASIS, 4, 15U),
               std::tuple(NV_ENC_QP_MAP_DISABLED, 5, 23U));
  Client client(moving(1), NV_ENC_PRESET_P1_GUID);
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
  client.rate.qpMapMode = mode;
  client.start(1);
  std::vector<std::int8_t> map(6 * 4, value);
  client.run(1, [&](auto& picture) {
    picture.qpDeltaMap = map.data();
    picture.qpDeltaMapSize = map.size();
  });
  CHECK(client.units[0].lock.frameAvgQP == qp);
}

TEST_CASE("B-frames are references only as far as the caller allows") {
  const auto [mode, hierarchical, references] = GENERATE(std::tuple(NV_ENC_BFRAME_REF_MODE_DISABLED, 0, 0),
                                                         std::tuple(NV_ENC_BFRAME_REF_MODE_MIDDLE, 0, 1),
                                                         std::tuple(NV_ENC_BFRAME_REF_MODE_MIDDLE, 1, 3));
  Client client(moving(9));
  client.config.frameIntervalP = 8;
  client.h264.useBFramesAsRef = mode;
  client.h264.hierarchicalBFrames = hierarchical;
  client.start(8);
  client.run(9);
  client.finish();
  CHECK(client.types() == "IBBBBBBBP");
  CHECK(std::ranges::count_if(client.units, [](const Unit& unit) {
          return unit.lock.pictureType == NV_ENC_PIC_TYPE_B && unit.bytes[4] >> 5 != 0;
        }) == references);
}

TEST_CASE("filler data keeps a constant rate through a still picture, and never empties the buffer") {
  Client client(joined(make_video(Content::flat, 96, 64, 1, 1), make_video(Content::noise, 96, 64, 1, 1)),
                NV_ENC_PRESET_P1_GUID);
  client.video.frames.insert(client.video.frames.begin(), 15, client.video.frames[0]);
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CBR;
  client.rate.averageBitRate = 200'000;
  client.rate.vbvBufferSize = 40'000;
  client.h264.enableFillerDataInsertion = 1;
  client.start(3);
  client.run(34);
  client.finish();
  double fullness = 36'000;
  for (const Unit& unit : client.units) {
    CHECK((fullness -= 8.0 * unit.bytes.size()) >= 0);
    CHECK((fullness += 8000) < 40'000 + 48);
    fullness = std::min(fullness, 40'000.0);
  }
  CHECK(nal_types(client.units[10].bytes) == Types{1, 12});
  CHECK(decoded(client.stream()).size() == 34);
}

TEST_CASE("a new rate needs no IDR picture, and a new size brings its parameter sets") {
  Client client(make_video(Content::patchwork, 96, 64, 25, 1), NV_ENC_PRESET_P1_GUID);
  client.init.maxEncodeWidth = 96;
  client.init.maxEncodeHeight = 64;
  client.h264.disableSPSPPS = 1;
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CBR;
  client.rate.averageBitRate = 200'000;
  client.rate.vbvBufferSize = 16'000;
  client.start(3, Source::pointer);
  Bytes whole = client.parameter_sets();
  client.run(12);
  client.rate.averageBitRate = 50'000;
  client.rate.vbvBufferSize = 4000;
  client.check(client.reconfigure());
  client.run(12);
  client.check(client.reconfigure(true));
  client.run(2);

  client.init.encodeWidth = 98;
  CHECK(client.reconfigure() == NV_ENC_ERR_INVALID_PARAM);
  client.init.encodeWidth = 47;
  CHECK(client.reconfigure() == NV_ENC_ERR_INVALID_PARAM);
  client.run(1);
  client.init.encodeWidth = 48;
  client.check(client.reconfigure());
  client.run(3);
  client.finish();

  CHECK(client.types() == "I" + std::string(23, 'P') + "IPPIPP");
  CHECK(bytes_of(client, 0, 12) > 3 * bytes_of(client, 12, 24));
  CHECK(8 * bytes_of(client, 12, 24) <= 4000 + 11 * 2000);
  CHECK(nal_types(client.units[27].bytes) == Types{7, 8, 5});
  std::ranges::copy(client.stream(), std::back_inserter(whole));
  const auto pictures = decoded(whole);
  REQUIRE(pictures.size() == 30);
  CHECK((pictures[26].size() == 96 * 96 && pictures[27].size() == 48 * 96));
}

TEST_CASE("frames that wait for reordering survive a reconfiguration, and a stream goes on after its end") {
  Client client(moving(8));
  client.start(8);
  client.run(3);
  client.rate.targetQuality = 30;
  client.check(client.reconfigure());
  client.run(3);
  client.finish();
  client.finish();
  client.run(5);
  client.finish();
  CHECK(client.types() == "IBPIBPIBBBP");
  CHECK(decoded(client.stream()).size() == 11);
}

TEST_CASE("IDR pictures in a row differ in idr_pic_id, even where the stream starts anew") {
  // The frame and its QP stay the same, so nothing else can tell two pictures apart.
  Client client(moving(1), NV_ENC_PRESET_P1_GUID);
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
  client.rate.constQP = {30, 30, 30};
  client.h264.repeatSPSPPS = 1;
  client.start(2);
  for (const int frames : {1, 1, 2, 1, 3, 0, 1, 0, 0, 2}) {
    client.run(frames, [](auto& picture) { picture.encodePicFlags = NV_ENC_PIC_FLAG_FORCEIDR; });
    client.finish();
    client.check(client.reconfigure());
  }
  REQUIRE(client.types() == std::string(11, 'I'));
  for (std::size_t i = 1; i < client.units.size(); ++i)
    CHECK(client.units[i].bytes != client.units[i - 1].bytes);
  const auto pictures = decoded(client.stream());
  CHECK(std::ranges::count(pictures, pictures.front()) == 11);
}

TEST_CASE("after an invalidation, the decoder needs none of the lost pictures") {
  const int dpb = GENERATE(0, 4);
  Client client(moving(10), NV_ENC_PRESET_P2_GUID);
  client.h264.maxNumRefFrames = dpb;
  client.start(1);
  client.run(6);
  for (const int lost : {4, 5})
    client.check(api().nvEncInvalidateRefFrames(client.session, Client::kFirstTime + 10 * lost));
  client.run(4);
  CHECK(client.types() == (dpb == 0 ? "IPPPPPIPPP" : "IPPPPPPPPP"));
  std::vector<Bytes> arrived;
  for (const Unit& unit : client.units) arrived.push_back(arrived.size() / 2 == 2 ? Bytes() : unit.bytes);
  CHECK((play_with_ffmpeg(arrived).at(9) == decoded(client.stream()).at(9)));
}

TEST_CASE("intra refresh heals a decoder that joins within the caller's count of frames") {
  Client client(moving(12));
  client.config.gopLength = NVENC_INFINITE_GOPLENGTH;
  client.h264.enableIntraRefresh = 1;
  client.h264.intraRefreshPeriod = 6;
  client.h264.intraRefreshCnt = 2;
  client.start(1);
  client.run(12);
  CHECK(client.types() == "IPPPPPPPPPPP");
  CHECK(nal_types(client.units[6].bytes) == Types{7, 8, 6, 1});
  std::vector<Bytes> arrived(6);
  for (int i = 6; i < 12; ++i) arrived.push_back(client.units[i].bytes);
  CHECK((play_with_ffmpeg(arrived).at(7) == decoded(client.stream()).at(7)));
}

TEST_CASE("a caller may pick the IDR pictures itself") {
  Client client(moving(5));
  client.init.enablePTD = 0;
  client.config.gopLength = 2;
  client.start(1);
  client.run(5, [&](auto& picture) {
    picture.pictureType = client.submitted % 3 == 0 ? NV_ENC_PIC_TYPE_IDR : NV_ENC_PIC_TYPE_P;
    picture.codecPicParams.h264PicParams.refPicFlag = 1;
  });
  CHECK(client.types() == "IPPIP");
  CHECK_THROWS_WITH(
      client.submit([](auto& picture) { picture.pictureType = NV_ENC_PIC_TYPE_B; }),
      "status 12: vpipe has no other picture types than IDR, I and reference P unless enablePTD is set");
}

TEST_CASE("each picture gets its timing message") {
  Client client(moving(2), NV_ENC_PRESET_P1_GUID);
  client.h264.outputPictureTimingSEI = 1;
  client.start(1);
  client.run(2);
  for (const Unit& unit : client.units) CHECK(holds(unit.bytes, {1, 6, 1, 1, 4, 0x80}));
  CHECK(decoded(client.stream()).size() == 2);
}

#if NVENCAPI_MAJOR_VERSION >= 13
TEST_CASE("a time code goes into that message") {
  Client client(moving(1), NV_ENC_PRESET_P1_GUID);
  client.h264.enableTimeCode = 1;
  client.start(1);
  client.run(1, [](auto& picture) {
    picture.codecPicParams.h264PicParams.timeCode.clockTimestamp[0] = {
        .nFrames = 4, .secondsValue = 3, .minutesValue = 2, .hoursValue = 1};
  });
  CHECK(holds(client.units[0].bytes, {6, 1, 9, 0x08, 0x04, 0x04, 0x0c, 0x20, 0x80}));
}
#endif

}  // namespace
}  // namespace vpipe::test
