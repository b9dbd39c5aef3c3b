// Each way of encoding from C gives the bytes that it does from C++.

#include <cmath>
#include <cstring>
#include <thread>

#include "tests/c/from_c.hpp"
#include "vpipe/io/libavcodec.h"
#include "vpipe/io/libavcodec.hpp"

namespace vpipe::test {
namespace {

const Video kClip = make_video(Content::drift, 48, 32, 5, 1);

vpipe_settings c_settings(const Settings& settings) {
  vpipe_settings c = c_defaults();
  c.preset = static_cast<int>(settings.preset);
  c.profile = static_cast<int>(settings.profile);
  c.tune = static_cast<int>(settings.tune);
  c.low_latency = settings.low_latency;
  c.gop = settings.gop;
  c.denoise = settings.denoise;
  c.slices = settings.slices;
  c.qp = settings.qp.value_or(c.qp);
  c.crf = settings.crf.value_or(c.crf);
  c.bframes = settings.bframes.value_or(c.bframes);
  c.bitrate = settings.bitrate.value_or(c.bitrate);
  c.maxrate = settings.maxrate.value_or(c.maxrate);
  c.bufsize = settings.bufsize.value_or(c.bufsize);
  c.look_ahead = settings.look_ahead.value_or(c.look_ahead);
  c.references = settings.references.value_or(c.references);
  c.scene_cuts = settings.scene_cuts;
  c.b_adapt = settings.b_adapt;
  c.b_layers = settings.b_layers;
  c.min_qp = settings.min_qp;
  c.max_qp = settings.max_qp;
  c.long_term_references = settings.long_term_references;
  return c;
}

void submit_clip(const CEncoder& encoder) {
  for (std::size_t i = 0; i < kClip.frames.size(); ++i) {
    const vpipe_frame frame = c_frame(kClip, i);
    ok(vpipe_encoder_submit(encoder.get(), &frame, nullptr));
  }
}

int append_packet(void* stream, const vpipe_packet* packet) {
  auto& bytes = *static_cast<Bytes*>(stream);
  bytes.insert(bytes.end(), packet->data, packet->data + packet->bytes);
  return VPIPE_HAS(packet, output_wait_us) ? 0 : 1;
}

}  // namespace

TEST_CASE("random settings give the same packets and statistics") {
  const std::uint32_t seed = GENERATE(range(1U, 13U));
  CAPTURE(seed);
  Random random(seed);
  const Settings settings = with_random_structure(random_settings(random), random);
  const Encoded expected = encode(kClip, settings);

  vpipe_settings c = c_settings(settings);
  c.statistics = 1;
  const CEncoder encoder = c_open(c_format(kClip), &c);
  submit_clip(encoder);
  std::vector<vpipe_packet> packets;
  REQUIRE(c_drain(encoder, &packets) == expected.stream);
  for (std::size_t i = 0; const vpipe_packet& got : packets) {
    const Packet& want = expected.packets.at(i++);
    CHECK((got.pts == want.pts && got.dts == want.dts && (got.keyframe != 0) == want.keyframe));
    CHECK((got.frame == want.stats.frame && got.type == static_cast<int>(want.stats.type)));
    CHECK((got.qp == want.stats.qp && got.psnr_y == want.stats.psnr_y && got.cost == want.stats.cost));
    CHECK(
        (got.gpu_utilization >= 0 && std::isnan(got.custom_us[0]) && got.reconstruction[0].data == nullptr));
  }
}

TEST_CASE("the tools for lossy links give the same bytes, and a frame's capture time comes back") {
  Encoder expected(kClip.format, {.low_latency = true,
                                  .gop = 2,
                                  .bitrate = 90'000,
                                  .intra_refresh = true,
                                  .one_frame_buffer = true,
                                  .recovery_frames = 2,
                                  .frames_held = 5});
  vpipe_settings c = c_settings({.low_latency = true, .gop = 2, .bitrate = 90'000});
  c.intra_refresh = c.one_frame_buffer = 1;
  c.recovery_frames = 2;
  c.frames_held = 5;
  const CEncoder encoder = c_open(c_format(kClip), &c);
  for (std::size_t i = 0; i < kClip.frames.size(); ++i) {
    if (i == 3) {
      expected.invalidate(10);
      ok(vpipe_encoder_invalidate(encoder.get(), 10));
    }
    vpipe_frame frame = c_frame(kClip, i);
    frame.capture_us = 7 * frame.pts;
    expected.submit({kClip.picture(i), frame.pts});
    ok(vpipe_encoder_submit(encoder.get(), &frame, nullptr));
  }
  const vpipe_frame more = c_frame(kClip, 0);
  CHECK(vpipe_encoder_try_submit(encoder.get(), &more, nullptr) == VPIPE_AGAIN);
  std::vector<vpipe_packet> packets;
  CHECK(c_drain(encoder, &packets) == drain(expected));
  CHECK((packets[2].keyframe != 0 && packets[2].type == 'P' && packets[3].type == 'P'));
  CHECK((packets[0].capture_us == VPIPE_UNSET && packets[4].capture_us == 280));
  refused(vpipe_encoder_invalidate(c_open(c_format(kClip)).get(), 0), "needs low_latency");
}

TEST_CASE("every pixel format, turned any way, and a tensor of floats give the same bytes") {
  VideoFormat video = kClip.format;
  video.color = {9, 16, 9, true, true};
  video.sample_aspect = {4, 3};
  vpipe_video_format c_video = c_format(kClip);
  c_video.primaries = c_video.matrix = 9;
  c_video.transfer = 16;
  c_video.centred_chroma = c_video.full_range = 1;
  c_video.sample_aspect = {4, 3};
  Encoder expected(video, {.preset = Preset::fast, .low_latency = true});
  const vpipe_settings settings = c_settings({.preset = Preset::fast, .low_latency = true});
  const CEncoder encoder = c_open(c_video, &settings);

  Random random(2);
  std::vector<float> noise(4096);
  for (float& value : noise) value = static_cast<float>(random.between(-1000, 1000)) / 1001;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(noise.data());
  const auto compare = [&](const FrameFormat& format, const vpipe_frame_format& c) {
    expected.submit({.planes = {{{bytes, 256}, {bytes + 4, 256}, {bytes + 8, 256}}}, .format = format});
    const vpipe_frame frame{sizeof frame, {{bytes, 256}, {bytes + 4, 256}, {bytes + 8, 256}}, 0, 7, &c};
    ok(vpipe_encoder_try_submit(encoder.get(), &frame, nullptr));
    vpipe_packet packet{sizeof packet};
    ok(vpipe_encoder_receive_for(encoder.get(), &packet, 60'000'000));
    const auto data = expected.receive().value().data;
    CHECK(Bytes(packet.data, packet.data + packet.bytes) == Bytes(data.begin(), data.end()));
    CHECK(packet.duration == 7);
  };
  for (int pixels = 0; pixels <= VPIPE_PIXELS_BGR_PLANAR; ++pixels) {
    const auto bit = [&](int n) { return (pixels >> n & 1) != 0; };
    compare({static_cast<PixelFormat>(pixels), 20, 12, bit(0), {bit(1), bit(2), bit(3)}},
            {sizeof(vpipe_frame_format), pixels, 20, 12, bit(0), bit(1), bit(2), bit(3)});
  }
  const std::ptrdiff_t step = 12;
  compare({PixelFormat::rgb_planar, 20, 12, false, {}, SampleType::float32, {-1, 1}, step},
          {sizeof(vpipe_frame_format), VPIPE_PIXELS_RGB_PLANAR, 20, 12, 0, 0, 0, 0, VPIPE_SAMPLES_FLOAT32, -1,
           1, &step});
  const std::uint8_t background[] = {10, 120, 250};
  compare({.pixels = PixelFormat::bgra,
           .width = 20,
           .height = 12,
           .samples = SampleType::uint16,
           .color = {12, 18, 2, ChromaSite::top, 600},
           .alpha = Alpha::premultiplied,
           .background = {10, 120, 250},
           .sample_aspect = {3, 1},
           .crop = {1, 2, 3, 4}},
          {.size = sizeof(vpipe_frame_format),
           .pixels = VPIPE_PIXELS_BGRA,
           .width = 20,
           .height = 12,
           .samples = VPIPE_SAMPLES_UINT16,
           .primaries = 12,
           .transfer = 18,
           .chroma_site = VPIPE_CHROMA_TOP,
           .peak_nits = 600,
           .alpha = VPIPE_ALPHA_PREMULTIPLIED,
           .background = background,
           .sample_aspect = {3, 1},
           .crop_left = 1,
           .crop_top = 2,
           .crop_right = 3,
           .crop_bottom = 4});
}

TEST_CASE("borrowed pictures with directions, new rates and a flush reach a callback") {
  const Settings settings{.bitrate = 100'000};
  const std::vector<float> offsets{-9, 0, 9, 4, -4, 0};
  const Bytes payload(20, 'x');
  const Sei sei[] = {{payload, 5}, {std::span(payload).first(3), 4}};
  const vpipe_sei c_sei[] = {{sizeof(vpipe_sei), payload.data(), 20, 5},
                             {sizeof(vpipe_sei), payload.data(), 3, 4}};
  Encoder expected(kClip.format, settings);
  const vpipe_settings c = c_settings(settings);
  const CEncoder encoder = c_open(c_format(kClip), &c);
  Bytes stream;
  ok(vpipe_encoder_set_callback(encoder.get(), append_packet, &stream));

  for (int i = 0; i < 5; ++i) {
    expected.submit({kClip.picture(i), i}, {.idr = i == 3, .qp_offsets = offsets, .sei = sei});
    vpipe_mutable_plane p[3];
    ok(vpipe_encoder_wait_for_room(encoder.get(), 60'000'000));
    ok(vpipe_encoder_borrow(encoder.get(), p));
    copy_picture(kClip.picture(i),
                 {{{p[0].data, p[0].pitch}, {p[1].data, p[1].pitch}, {p[2].data, p[2].pitch}}}, 48, 32);
    const vpipe_directions directions{
        sizeof directions, i == 3, VPIPE_MEMORY_HOST, offsets.data(), 6, c_sei, 2};
    ok(vpipe_encoder_commit(encoder.get(), i, &directions));
    if (i != 1) continue;
    expected.flush();
    expected.set_bitrate({.bitrate = 30'000});
    ok(vpipe_encoder_flush(encoder.get()));
    ok(vpipe_encoder_wait_for(encoder.get(), 60'000'000));
    CHECK(!stream.empty());
    ok(vpipe_encoder_set_bitrate(encoder.get(), 30'000, VPIPE_UNSET, VPIPE_UNSET));
  }
  ok(vpipe_encoder_finish(encoder.get()));
  ok(vpipe_encoder_wait(encoder.get()));
  CHECK(stream == drain(expected));
}

TEST_CASE("HEVC of ten bits, with HDR's metadata, gives the same bytes from either encoder") {
  const vpipe_mastering_display display{{{1, 2}, {3, 4}, {5, 6}, {7, 8}}, 9000, 10};
  const vpipe_light_levels levels{1000, 400};
  vpipe_video_format format = c_format(kClip);
  format.bit_depth = 10;
  format.mastering_display = &display;
  format.light_levels = &levels;
  vpipe_settings settings = c_defaults();
  vpipe_encoder* opened = nullptr;
  refused(vpipe_encoder_open(&format, &settings, &opened), "`codec = hevc`");
  settings.codec = VPIPE_CODEC_HEVC;

  VideoFormat deep = kClip.format;
  deep.bit_depth = 10;
  deep.mastering_display = {{{{1, 2}, {3, 4}, {5, 6}, {7, 8}}}, 9000, 10};
  deep.light_levels = {1000, 400};
  const Settings hevc{.codec = Standard::hevc};
  const bool is_ours = GENERATE(false, true);
  if (!is_ours && thrown([] { return io::find_codec("libx265", Standard::hevc); }) != "none") {
    WARN("libx265's half is skipped, since this FFmpeg lacks it");
    return;
  }
  ok(is_ours ? vpipe_encoder_open(&format, &settings, &opened)
             : vpipe_encoder_open_codec(vpipe_io_libavcodec(), "auto", &format, &settings, &opened));
  const CEncoder encoder(opened, vpipe_encoder_close);
  Encoder expected(deep, hevc, is_ours ? nullptr : io::open_codec("libx265", deep, hevc));

  const vpipe_frame_format shallow{.size = sizeof shallow, .width = 48, .height = 32};
  vpipe_frame frame = c_frame(kClip, 0);
  frame.format = &shallow;
  ok(vpipe_encoder_submit(opened, &frame, nullptr));
  expected.submit({.planes = kClip.picture(0), .format = FrameFormat{.width = 48, .height = 32}});
  const Bytes stream = c_drain(encoder);
  CHECK(stream.at(4) >> 1 == 32);  // A VPS.
  CHECK(stream == drain(expected));
}

TEST_CASE("a stage paints libavcodec's pictures, and the reconstruction shows it") {
  const vpipe_video_format format = c_format(kClip);
  vpipe_settings settings = c_defaults();
  settings.reconstruction = 1;
  vpipe_encoder* opened = nullptr;
  refused(vpipe_encoder_open_codec(vpipe_io_libavcodec(), "nonesuch", &format, nullptr, &opened), "nonesuch",
          VPIPE_ERROR);
  ok(vpipe_encoder_open_codec(vpipe_io_libavcodec(), nullptr, &format, &settings, &opened));
  const CEncoder encoder(opened, vpipe_encoder_close);
  const auto paint = [](void* /*user*/, const vpipe_stage_batch* batch) {
    for (const vpipe_stage_frame* frame : std::span(batch->frames, batch->count)) {
      const auto [data, pitch] = frame->planes[0];
      for (int y = 0; y < batch->height; ++y)
        std::memset(data + y * pitch, static_cast<int>(50 + 3 * frame->pts), batch->width);
    }
    return batch->memory;
  };
  ok(vpipe_encoder_add_stage(opened, "paint", paint, nullptr));
  vpipe_encoder_info info{sizeof info};
  ok(vpipe_encoder_get_info(opened, &info));
  CHECK(std::string(info.device) + info.stage_names[0] == "cpupaint");
  CHECK(info.stage_names[1] == nullptr);

  submit_clip(encoder);
  ok(vpipe_encoder_finish(opened));
  vpipe_packet packet{sizeof packet};
  for (std::size_t i = 0; i < kClip.frames.size(); ++i) {
    ok(vpipe_encoder_receive(opened, &packet));
    CHECK(std::abs(*static_cast<const std::uint8_t*>(packet.reconstruction[0].data) - (50 + 3 * packet.pts)) <
          8);
    CHECK((packet.custom_us[0] >= 0 && std::isnan(packet.gpu_us) && packet.gpu_busy_ns[0] == VPIPE_UNSET));
  }
  CHECK(vpipe_encoder_receive(opened, &packet) == VPIPE_END);
}

TEST_CASE("a wrong call is named, and loses nothing") {
  const CEncoder owner = c_open(c_format(kClip));
  vpipe_encoder* encoder = owner.get();
  vpipe_packet packet{sizeof packet};
  vpipe_frame frame = c_frame(kClip, 0);
  CHECK(vpipe_encoder_try_receive(encoder, &packet) == VPIPE_AGAIN);
  refused(vpipe_encoder_submit(nullptr, &frame, nullptr), "`encoder` is null");
  refused(vpipe_encoder_submit(encoder, nullptr, nullptr), "`frame` is null");
  refused(vpipe_encoder_borrow(encoder, nullptr), "`planes` is null");
  refused(vpipe_encoder_commit(encoder, 0, nullptr), "borrow");
  refused(vpipe_encoder_set_callback(encoder, nullptr, nullptr), "`callback` is null");
  refused(vpipe_encoder_add_stage(encoder, "none", nullptr, nullptr), "`stage` is null");
  const vpipe_directions no_offsets{.size = sizeof no_offsets, .qp_count = 6};
  refused(vpipe_encoder_submit(encoder, &frame, &no_offsets), "`directions.qp_offsets` is null");
  frame.memory = 3;
  refused(vpipe_encoder_submit(encoder, &frame, nullptr), "`frame.memory` cannot be 3");
  std::thread([] { vpipe_encoder_flush(nullptr); }).join();
  CHECK(std::string(vpipe_last_error()) == "`frame.memory` cannot be 3");

  submit_clip(owner);
  vpipe_packet unsized{};
  refused(vpipe_encoder_receive(encoder, &unsized), "size member of `packet`");
  CHECK(c_drain(owner) == encode(kClip, {}).stream);
  frame.memory = VPIPE_MEMORY_HOST;
  refused(vpipe_encoder_submit(encoder, &frame, nullptr), "finish");
}

TEST_CASE("a callback that fails, or a cancel, fails the encoder") {
  const CEncoder encoder = c_open(c_format(kClip));
  vpipe_packet packet{sizeof packet};
  SECTION("callback") {
    ok(vpipe_encoder_set_callback(
        encoder.get(), [](void*, const vpipe_packet*) { return 42; }, nullptr));
    const vpipe_frame frame = c_frame(kClip, 0);
    ok(vpipe_encoder_submit(encoder.get(), &frame, nullptr));
    ok(vpipe_encoder_finish(encoder.get()));
    refused(vpipe_encoder_wait(encoder.get()), "the callback returned 42", VPIPE_ERROR);
  }
  SECTION("cancel") {
    int full = 1;
    ok(vpipe_encoder_full(encoder.get(), &full));
    CHECK(full == 0);
    ok(vpipe_encoder_cancel(encoder.get()));
    refused(vpipe_encoder_receive(encoder.get(), &packet), "cancelled", VPIPE_ERROR);
  }
}

}  // namespace vpipe::test
