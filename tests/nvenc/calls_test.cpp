// A wrong call gets a status and a reason, and the session goes on.

#include <bit>
#include <cstring>
#include <future>

#include "tests/nvenc/client.hpp"
#include "tests/support/catch.hpp"

namespace vpipe::test {
namespace {

Video tiny() {
  return make_video(Content::drift, 48, 80, 3, 1);
}

template <class T = void>
T* wild() {
  return std::bit_cast<T*>(std::uintptr_t{0x1230});
}

int capability_of(const Client& client, NV_ENC_CAPS which) {
  NV_ENC_CAPS_PARAM params{.version = NV_ENC_CAPS_PARAM_VER, .capsToQuery = which};
  int value = -1;
  client.check(api().nvEncGetEncodeCaps(client.session, NV_ENC_CODEC_H264_GUID, &params, &value));
  return value;
}

TEST_CASE("what we lack is reported as absent, and refused with its name") {
  struct Lack {
    const char* word;
    std::optional<NV_ENC_CAPS> capability;
    void (*ask)(Client&);
  };
  const Lack lacks[] = {
      {"H.264", {}, [](Client& c) { c.init.encodeGUID = NV_ENC_PRESET_P1_GUID; }},
      {"profile", {}, [](Client& c) { c.config.profileGUID = NV_ENC_H264_PROFILE_HIGH_444_GUID; }},
      {"4:4:4", NV_ENC_CAPS_SUPPORT_YUV444_ENCODE, [](Client& c) { c.h264.chromaFormatIDC = 3; }},
      {"lossless", NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE,
       [](Client& c) { c.init.tuningInfo = NV_ENC_TUNING_INFO_LOSSLESS; }},
      {"interlaced", NV_ENC_CAPS_SUPPORT_FIELD_ENCODING,
       [](Client& c) { c.config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FIELD; }},
      {"monochrome", NV_ENC_CAPS_SUPPORT_MONOCHROME, [](Client& c) { c.config.monoChromeEncoding = 1; }},
      {"asynchronous", NV_ENC_CAPS_ASYNC_ENCODE_SUPPORT, [](Client& c) { c.init.enableEncodeAsync = 1; }},
      {"sub-frame", NV_ENC_CAPS_SUPPORT_SUBFRAME_READBACK, [](Client& c) { c.init.enableSubFrameWrite = 1; }},
      {"ME-only", NV_ENC_CAPS_SUPPORT_MEONLY_MODE, [](Client& c) { c.init.enableMEOnlyMode = 1; }},
      {"video memory", {}, [](Client& c) { c.init.enableOutputInVidmem = 1; }},
      {"long-term", NV_ENC_CAPS_NUM_MAX_LTR_FRAMES, [](Client& c) { c.h264.enableLTR = 1; }},
      {"temporal layers", NV_ENC_CAPS_SUPPORT_TEMPORAL_SVC, [](Client& c) { c.h264.enableTemporalSVC = 1; }},
      {"constrained", NV_ENC_CAPS_SUPPORT_CONSTRAINED_ENCODING,
       [](Client& c) { c.h264.enableConstrainedEncoding = 1; }},
      {"bytes", NV_ENC_CAPS_SUPPORT_DYNAMIC_SLICE_MODE,
       [](Client& c) { c.h264.sliceMode = c.h264.sliceModeData = 1; }},
      {"whole rows", {}, [](Client& c) { c.h264.sliceModeData = 4; }},
      {"whole rows", {}, [](Client& c) { c.h264.sliceModeData = 12; }},
      {"deblocking", {}, [](Client& c) { c.h264.disableDeblockingFilterIDC = 1; }},
      {"IDs", {}, [](Client& c) { c.h264.ppsId = 1; }},
      {"chroma QP", {}, [](Client& c) { c.rate.cbQPIndexOffset = 1; }},
      {"each B-frame", {}, [](Client& c) { c.h264.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_EACH; }},
      {"direct", {}, [](Client& c) { c.h264.bdirectMode = NV_ENC_H264_BDIRECT_MODE_TEMPORAL; }}};
  for (const auto& [word, capability, ask] : lacks) {
    Client client(tiny(), NV_ENC_PRESET_P3_GUID, true);
    ask(client);
    CAPTURE(word);
    CHECK(api().nvEncInitializeEncoder(client.session, &client.init) == NV_ENC_ERR_UNSUPPORTED_PARAM);
    CHECK(client.error().find(word) != std::string::npos);
    if (capability) CHECK(capability_of(client, *capability) == 0);
  }
}

TEST_CASE("a value that cannot be is refused, and the session can still be initialised") {
  Client client(tiny());
  client.init.encodeWidth = 47;
  CHECK(api().nvEncInitializeEncoder(client.session, &client.init) == NV_ENC_ERR_INVALID_PARAM);
  CHECK(client.error().find("even") != std::string::npos);
  client.init.encodeWidth = 4096;
  client.h264.level = NV_ENC_LEVEL_H264_3;
  CHECK(api().nvEncInitializeEncoder(client.session, &client.init) == NV_ENC_ERR_INVALID_PARAM);
  CHECK(client.error().find("need level 4.0") != std::string::npos);
  client.init.encodeWidth = 48;
  client.start(4);
  client.run(3);
  client.finish();
  CHECK(client.types() == "IBP");
}

/// Gives `call` a null pointer, a wild one, and a structure of each wrong version.
template <class Params>
void try_structures(NVENCSTATUS (*call)(void*, Params*), void* session, std::uint32_t right) {
  CHECK(call(session, nullptr) == NV_ENC_ERR_INVALID_PTR);
  CHECK(call(session, wild<Params>()) == NV_ENC_ERR_INVALID_PTR);
  for (const std::uint32_t version :
       {0U, right + (40 << 16), (right & 0xffff0000) | 10, right + 9, right & 0xfffffff}) {
    Params params{.version = version};
    CHECK(call(session, &params) == NV_ENC_ERR_INVALID_VERSION);
  }
  Params params{.version = right};
  CHECK(call(nullptr, &params) == NV_ENC_ERR_INVALID_PTR);
  CHECK(call(wild(), &params) == NV_ENC_ERR_INVALID_ENCODERDEVICE);
}

TEST_CASE("a wrong pointer or version is a status") {
  Client client(tiny());
  client.start(4);
  void* const session = client.session;
  try_structures(api().nvEncInitializeEncoder, session, NV_ENC_INITIALIZE_PARAMS_VER);
  try_structures(api().nvEncReconfigureEncoder, session, NV_ENC_RECONFIGURE_PARAMS_VER);
  try_structures(api().nvEncGetSequenceParams, session, NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER);
  try_structures(api().nvEncCreateInputBuffer, session, NV_ENC_CREATE_INPUT_BUFFER_VER);
  try_structures(api().nvEncLockInputBuffer, session, NV_ENC_LOCK_INPUT_BUFFER_VER);
  try_structures(api().nvEncRegisterResource, session, NV_ENC_REGISTER_RESOURCE_VER);
  try_structures(api().nvEncMapInputResource, session, NV_ENC_MAP_INPUT_RESOURCE_VER);
  try_structures(api().nvEncCreateBitstreamBuffer, session, NV_ENC_CREATE_BITSTREAM_BUFFER_VER);
  try_structures(api().nvEncEncodePicture, session, NV_ENC_PIC_PARAMS_VER);
  try_structures(api().nvEncLockBitstream, session, NV_ENC_LOCK_BITSTREAM_VER);
  for (const auto call :
       {api().nvEncDestroyInputBuffer, api().nvEncUnlockInputBuffer, api().nvEncUnmapInputResource,
        api().nvEncUnregisterResource, api().nvEncDestroyBitstreamBuffer, api().nvEncUnlockBitstream}) {
    CHECK(call(session, nullptr) == NV_ENC_ERR_INVALID_PTR);
    CHECK(call(session, wild()) != NV_ENC_SUCCESS);
  }
  NV_ENCODE_API_FUNCTION_LIST old{.version = 0x7002000a};
  CHECK(create_instance(&old) == NV_ENC_ERR_INVALID_VERSION);
  CHECK(create_instance(nullptr) == NV_ENC_ERR_INVALID_PTR);
  CHECK(api().nvEncGetEncodeGUIDCount(session, wild<std::uint32_t>()) == NV_ENC_ERR_INVALID_PTR);

  Bytes on_host(48 * 120);
  NV_ENC_REGISTER_RESOURCE resource{.version = NV_ENC_REGISTER_RESOURCE_VER,
                                    .resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
                                    .width = 48,
                                    .height = 80,
                                    .pitch = 48,
                                    .resourceToRegister = on_host.data(),
                                    .bufferFormat = NV_ENC_BUFFER_FORMAT_NV12};
  CHECK(api().nvEncRegisterResource(session, &resource) == NV_ENC_ERR_RESOURCE_REGISTER_FAILED);
  resource.bufferFormat = NV_ENC_BUFFER_FORMAT_YUV420_10BIT;
  CHECK(api().nvEncRegisterResource(session, &resource) == NV_ENC_ERR_UNSUPPORTED_PARAM);
  CHECK_THROWS_WITH(client.submit([](auto& picture) {
    picture.codecPicParams.h264PicParams = {.seiPayloadArrayCnt = 1,
                                            .seiPayloadArray = wild<NV_ENC_SEI_PAYLOAD>()};
  }),
                    "status 6: seiPayloadArray does not point to host memory of its size");
  client.run(3);
  client.finish();
  CHECK(client.types() == "IBP");
}

TEST_CASE("a call out of order is a status") {
  Client client(tiny());
  void* const session = client.session;
  NV_ENC_PIC_PARAMS picture{.version = NV_ENC_PIC_PARAMS_VER};
  CHECK(api().nvEncEncodePicture(session, &picture) == NV_ENC_ERR_ENCODER_NOT_INITIALIZED);
  CHECK(client.reconfigure() == NV_ENC_ERR_ENCODER_NOT_INITIALIZED);
  client.start(4);
  CHECK(api().nvEncInitializeEncoder(session, &client.init) == NV_ENC_ERR_INVALID_CALL);

  const Client::Slot first = client.slots[0];
  NV_ENC_LOCK_BITSTREAM lock{.version = NV_ENC_LOCK_BITSTREAM_VER, .outputBitstream = first.output};
  CHECK(api().nvEncLockBitstream(session, &lock) == NV_ENC_ERR_INVALID_CALL);
  CHECK(api().nvEncUnlockBitstream(session, first.output) == NV_ENC_ERR_INVALID_CALL);
  CHECK(api().nvEncUnlockInputBuffer(session, first.input) == NV_ENC_ERR_INVALID_CALL);
  client.run(2);
  picture = client.prepare();
  picture.outputBitstream = first.output;
  CHECK(api().nvEncEncodePicture(session, &picture) == NV_ENC_ERR_INVALID_CALL);
  picture.outputBitstream = first.input;
  CHECK(api().nvEncEncodePicture(session, &picture) == NV_ENC_ERR_INVALID_PARAM);

  // The second frame waits for reordering, and its buffers go.
  client.check(api().nvEncDestroyBitstreamBuffer(session, client.slots[1].output));
  client.check(api().nvEncDestroyInputBuffer(session, client.slots[1].input));
  CHECK(api().nvEncDestroyInputBuffer(session, client.slots[1].input) == NV_ENC_ERR_INVALID_PARAM);
  client.take();
  client.run(2);

  lock.outputBitstream = client.slots[3].output;
  auto waiter = std::async(std::launch::async, [&] { return api().nvEncLockBitstream(session, &lock); });
  client.check(api().nvEncDestroyEncoder(session));
  CHECK(waiter.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
  CHECK(api().nvEncDestroyEncoder(session) == NV_ENC_ERR_INVALID_ENCODERDEVICE);
}

TEST_CASE("a configuration with seeded words changed is refused, or gives a stream that decodes") {
  const int seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  Random random(seed);
  Client client(tiny(), NV_ENC_PRESET_P3_GUID, true);
  constexpr std::array kValues{0U,    1U,       2U,          3U,          16U,        51U,
                               1000U, 300'000U, 0x7fffffffU, 0x80000000U, 0xffffffffU};
  constexpr int kFirstWord = 5;
  constexpr int kLastWord =
      (offsetof(NV_ENC_CONFIG, encodeCodecConfig) + offsetof(NV_ENC_CONFIG_H264, numRefL1)) / 4;
  for (int i = 0; i < 4; ++i)
    std::memcpy(reinterpret_cast<char*>(&client.config) + 4 * random.between(kFirstWord, kLastWord),
                &kValues.at(random.between(0, 10)), 4);
  for (std::uint32_t* word : {&client.init.frameRateNum, &client.init.frameRateDen}) {
    if (random.between(0, 3) == 0) *word = kValues.at(random.between(0, 10));
  }
  try {
    client.start(3);
  } catch (const std::runtime_error& error) {
    const std::string message = error.what();
    CHECK((message.starts_with("status 8: ") || message.starts_with("status 12: ")));
    return;
  }
  Bytes whole = client.parameter_sets();
  client.run(3);
  client.finish();
  std::ranges::copy(client.stream(), std::back_inserter(whole));
  CHECK(decoded(whole).size() == 3);
}

}  // namespace
}  // namespace vpipe::test
