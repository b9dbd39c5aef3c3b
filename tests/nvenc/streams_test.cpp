// What comes out of a session, and when.

#include <future>
#include <semaphore>
#include <thread>

#include "tests/nvenc/client.hpp"
#include "tests/support/catch.hpp"

namespace vpipe::test {
namespace {

const std::array kPresetGuids{NV_ENC_PRESET_P1_GUID, NV_ENC_PRESET_P2_GUID, NV_ENC_PRESET_P3_GUID,
                              NV_ENC_PRESET_P4_GUID, NV_ENC_PRESET_P5_GUID, NV_ENC_PRESET_P6_GUID,
                              NV_ENC_PRESET_P7_GUID};
constexpr std::array kFormats{NV_ENC_BUFFER_FORMAT_NV12, NV_ENC_BUFFER_FORMAT_YV12, NV_ENC_BUFFER_FORMAT_IYUV,
                              NV_ENC_BUFFER_FORMAT_ARGB, NV_ENC_BUFFER_FORMAT_ABGR};

/// Chooses one way to code, and says it both in NVENC's terms and in libvpipe's.
Settings choose(Random& random, Client& client) {
  Settings settings;
  const int preset = random.between(0, 6);
  client.init.presetGUID = kPresetGuids[preset];
  settings.preset = kNvencPresets[preset];
  client.rate.enableAQ = random.between(0, 1);
  settings.tune = client.rate.enableAQ ? Tune::visual : Tune::psnr;
  client.config.gopLength = settings.gop = random.between(0, 1) != 0 ? 250 : random.between(3, 14);
  settings.bframes = random.between(0, 2) == 0 ? 0 : random.between(1, 6);
  client.config.frameIntervalP = *settings.bframes + 1;
  settings.b_layers = random.between(1, 2);
  if (settings.b_layers == 1) client.h264.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_DISABLED;
  settings.look_ahead = client.rate.lookaheadDepth = random.between(0, 1) * random.between(1, 12);
  client.rate.enableLookahead = settings.scene_cuts = settings.b_adapt = settings.look_ahead > 0;
  settings.low_latency = settings.bframes == 0 && settings.look_ahead == 0;
  switch (random.between(0, 3)) {
    case 0:
      client.rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
      client.rate.constQP = {.qpInterP = 27, .qpInterB = 30, .qpIntra = 22};
      std::tie(settings.qp, settings.b_qp, settings.i_qp) = std::tuple(27, 30, 22);
      break;
    case 1:
      client.rate.targetQuality = 25;
      client.rate.targetQualityLSB = 128;
      settings.crf = 25.5;
      break;
    case 2:
      settings.bitrate = client.rate.averageBitRate = 100'000;
      break;
    default:
      client.rate.rateControlMode = NV_ENC_PARAMS_RC_CBR;
      settings.bitrate = settings.maxrate = client.rate.averageBitRate = 120'000;
      settings.bufsize = client.rate.vbvBufferSize = 60'000;
  }
  return settings;
}

Encoded encode_directly(const Video& video, Settings settings, bool is_rgb) {
  settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  Bytes rgba;
  return run(encoder, video, [&](std::size_t i) {
    if (!is_rgb) return Frame{video.picture(i), static_cast<std::int64_t>(i)};
    rgba = as_rgba(video, i);
    return Frame{.planes = {Plane{rgba.data(), 4 * video.format.width}},
                 .pts = static_cast<std::int64_t>(i),
                 .format = FrameFormat{.pixels = PixelFormat::rgba,
                                       .width = video.format.width,
                                       .height = video.format.height,
                                       .color = {.matrix = 6}}};
  });
}

TEST_CASE("for the same settings, NVENC's bytes are libvpipe's, with the fewest buffers that they allow") {
  const int seed = GENERATE(range(0, 45));
  CAPTURE(seed);
  Random random(seed);
  const Video video = joined(make_video(Content::drift, 66, 50, random.between(1, 14), seed),
                             make_video(Content::patchwork, 66, 50, random.between(1, 14), seed));
  Client client(video, NV_ENC_PRESET_P3_GUID, seed % 4 != 0);
  const Settings settings = choose(random, client);
  const Bytes planned = client.parameter_sets();
  client.start(*settings.bframes + *settings.look_ahead + 1, static_cast<Source>(seed % 3),
               kFormats[seed % 5]);
  if (seed % 2 == 0) client.use_own_stream();
  client.run(std::ssize(video.frames));
  client.finish();

  const Encoded direct = encode_directly(video, settings, seed % 5 >= 3);
  CHECK(client.types() == direct.types());
  CHECK((client.stream() == direct.stream));
  CHECK((decoded(client.stream()) == direct.reconstructions));
  CHECK(planned == client.parameter_sets());
  CHECK(std::equal(planned.begin(), planned.end(), direct.stream.begin()));
}

TEST_CASE("with no look-ahead, success comes with each anchor, and then every output can be locked") {
  Client client(make_video(Content::drift, 64, 48, 20, 1));
  client.config.gopLength = 11;
  client.start(8);
  std::string statuses;
  for (int i = 0; i < 20; ++i) {
    const bool ready = client.submit([&](auto& picture) {
      picture.encodePicFlags = i == 14 ? NV_ENC_PIC_FLAG_FORCEIDR : 0;
    }) == NV_ENC_SUCCESS;
    statuses += ready ? '!' : '.';
    while (ready && std::ssize(client.units) <= i) client.take();
  }
  client.finish();
  CHECK(statuses == "!...!...!.!!..!...!.");
  CHECK(client.types() == "IBBBPBBBPBPIBPIBBBPP");
  CHECK(decoded(client.stream()).size() == 20);
}

TEST_CASE("no caller hangs, however few its buffers, and whichever thread locks them") {
  const int seed = GENERATE(range(0, 18));
  CAPTURE(seed);
  Random random(seed + 100);
  constexpr int kFrames = 17;
  Client client(make_video(Content::drift, 48, 32, kFrames, seed), NV_ENC_PRESET_P3_GUID, true);
  choose(random, client);
  const int buffers = random.between(1, 6);
  client.start(buffers, static_cast<Source>(seed % 2));
  if (seed % 3 == 0) {
    for (int i = 0; i < kFrames; ++i) {
      client.submit();
      while (client.submitted - std::ssize(client.units) >= random.between(1, buffers)) client.take();
    }
  } else {
    std::counting_semaphore<> free(buffers);
    std::counting_semaphore<> pending(0);
    auto locker = std::async(std::launch::async, [&] {
      for (int i = 0; i < kFrames - buffers; ++i) {
        pending.acquire();
        client.take();
        free.release();
      }
    });
    for (int i = 0; i < kFrames; ++i) {
      free.acquire();
      client.submit();
      pending.release();
    }
    locker.get();
  }
  client.finish();
  CHECK(client.types().find('?') == std::string::npos);
  CHECK(decoded(client.stream()).size() == kFrames);
}

TEST_CASE("a caller that stops feeding gets its picture, whether it waits on another thread or polls") {
  Client client(make_video(Content::drift, 48, 32, 4, 1));
  client.rate.enableLookahead = 1;
  client.rate.lookaheadDepth = 8;
  client.start(20);
  CHECK(client.submit() == NV_ENC_ERR_NEED_MORE_INPUT);
  std::async(std::launch::async, [&] { client.take(); }).get();

  CHECK(client.submit() == NV_ENC_ERR_NEED_MORE_INPUT);
  NV_ENC_LOCK_BITSTREAM lock{
      .version = NV_ENC_LOCK_BITSTREAM_VER, .doNotWait = 1, .outputBitstream = client.slots[1].output};
  NVENCSTATUS status = NV_ENC_ERR_LOCK_BUSY;
  for (; status == NV_ENC_ERR_LOCK_BUSY; std::this_thread::yield())
    status = api().nvEncLockBitstream(client.session, &lock);
  CHECK(status == NV_ENC_SUCCESS);
  CHECK(lock.outputDuration == 1);
}

TEST_CASE("one input buffer may be filled again at once") {
  const Video video = make_video(Content::noise, 48, 32, 9, 1);
  Client client(video);
  client.rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
  client.rate.constQP = {};
  client.start(9);
  for (Client::Slot& slot : client.slots) slot.input = client.slots[0].input;
  client.run(9);
  client.finish();
  const auto pictures = decoded(client.stream());
  for (std::size_t i = 0; i < 9; ++i)
    CHECK(std::ranges::equal(pictures.at(i), video.frames[i],
                             [](int a, int b) { return std::abs(a - b) < 4; }));
}

TEST_CASE(
    "a frame is read after the work on the caller's stream, and on the primary context's default stream") {
  const bool on_primary = GENERATE(false, true);
  Client client(make_video(Content::noise, 48, 32, 1, 1), NV_ENC_PRESET_P1_GUID);
  client.start(1, Source::pointer, NV_ENC_BUFFER_FORMAT_NV12);
  client.use_own_stream();
  CUcontext painter = client.context;
  if (on_primary) cu("cuDevicePrimaryCtxRetain", &painter, 0);
  client.submit([&](NV_ENC_PIC_PARAMS& /*picture*/) {
    CUstream stream = on_primary ? nullptr : client.cuda_stream;
    cu("cuStreamSynchronize", client.cuda_stream);
    cu("cuCtxPushCurrent_v2", painter);
    cu(
        "cuLaunchHostFunc", stream,
        +[](void* /*data*/) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }, &stream);
    cu("cuMemsetD8Async", client.slots[0].memory, std::uint8_t{128}, std::size_t{4 * 48 + 24} * 57, stream);
    cu("cuCtxPopCurrent_v2", &painter);
  });
  client.finish();
  CHECK((decoded(client.stream()).at(0) == Bytes(48 * 32 * 3 / 2, 128)));
}

TEST_CASE("sessions on many threads and contexts each give the bytes that they would alone") {
  const Video video = make_video(Content::patchwork, 48, 32, 9, 1);
  const auto encode_one = [&](int i) {
    Client client(video, NV_ENC_PRESET_P3_GUID, i > 2);
    client.start(5, static_cast<Source>(i % 3));
    client.run(9);
    client.finish();
    return client.stream();
  };
  const Bytes alone = encode_one(0);
  std::vector<std::future<Bytes>> sessions;
  sessions.reserve(16);
  for (int i = 0; i < 16; ++i) sessions.push_back(std::async(std::launch::async, encode_one, i));
  for (auto& session : sessions) CHECK((session.get() == alone));
}

}  // namespace
}  // namespace vpipe::test
