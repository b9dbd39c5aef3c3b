// Callers that were built against an older or a newer header, and the calls that need no handle.

#include <cstddef>
#include <cstring>

#include "tests/c/from_c.hpp"

namespace vpipe::test {
namespace {

template <class Struct>
struct Newer {
  Struct known;
  std::int64_t added;
};

}  // namespace

TEST_CASE("older settings of every length get the defaults, and nothing past them is touched") {
  const vpipe_settings defaults = c_defaults();
  for (std::size_t size = 16; size <= sizeof defaults; size += 8) {
    CAPTURE(size);
    vpipe_settings settings;
    std::memset(&settings, 0x7f, sizeof settings);
    ok(vpipe_settings_init(&settings, size));
    CHECK(settings.size == size);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&settings);
    CHECK(Bytes(bytes + size, bytes + sizeof settings) == Bytes(sizeof settings - size, 0x7f));
    ok(vpipe_settings_validate(&settings));
  }
}

TEST_CASE("newer settings work until a new member is set") {
  Newer<vpipe_settings> settings{{}, -1};
  ok(vpipe_settings_init(&settings.known, sizeof settings));
  ok(vpipe_settings_validate(&settings.known));
  settings.added = 1;
  refused(vpipe_settings_validate(&settings.known), "newer than this libvpipe");
}

TEST_CASE("an older or newer packet is filled to its own length") {
  const Video video = make_video(Content::flat, 16, 16, 2, 1);
  const CEncoder encoder = c_open(c_format(video));
  for (std::size_t i = 0; i < 2; ++i) {
    vpipe_frame frame = c_frame(video, i);
    frame.size = offsetof(vpipe_frame, duration);
    frame.duration = frame.memory = 99;
    ok(vpipe_encoder_submit(encoder.get(), &frame, nullptr));
  }
  ok(vpipe_encoder_finish(encoder.get()));

  vpipe_packet older{.size = offsetof(vpipe_packet, dts), .dts = 77};
  ok(vpipe_encoder_receive(encoder.get(), &older));
  CHECK((older.size == offsetof(vpipe_packet, dts) && older.bytes > 0 && older.dts == 77));
  CHECK((VPIPE_HAS(&older, pts) && !VPIPE_HAS(&older, dts)));
  Newer<vpipe_packet> newer{{sizeof newer}, 77};
  ok(vpipe_encoder_receive(encoder.get(), &newer.known));
  CHECK((newer.known.size == sizeof newer && newer.known.pts == 10 && newer.known.duration == 0));
  CHECK(newer.added == 0);
}

TEST_CASE("an array goes by its elements' size") {
  const std::uint8_t samples[] = {1, 2, 3, 4};
  vpipe_plane_sums sums[2]{};
  const auto plane = [&](int i) { return vpipe_sample_plane{samples + 2 * i, 2, 2, 1}; };
  vpipe_stages* stages = nullptr;
  ok(vpipe_stages_open(VPIPE_UNSET, &stages));
  SECTION("older") {
    const struct {
      std::size_t size;
      vpipe_sample_plane plane;
      vpipe_records sums;
    } jobs[] = {{sizeof jobs[0], plane(0), {&sums[0], 1}}, {sizeof jobs[0], plane(1), {&sums[1], 1}}};
    ok(vpipe_stages_reduce(stages, reinterpret_cast<const vpipe_reduce_job*>(jobs), 2, nullptr));
  }
  SECTION("newer") {
    Newer<vpipe_reduce_job> jobs[2] = {{{sizeof jobs[0], plane(0), {&sums[0], 1}}},
                                       {{sizeof(vpipe_reduce_job), plane(1), {&sums[1], 1}}}};
    refused(vpipe_stages_reduce(stages, &jobs[0].known, 2, nullptr), "element 1 of `jobs`");
    jobs[1].known.size = sizeof jobs[1];
    ok(vpipe_stages_reduce(stages, &jobs[0].known, 2, nullptr));
  }
  CHECK((sums[0].sum == 3 && sums[1].sum == 7));
  refused(vpipe_stages_reduce(stages, nullptr, 1, nullptr), "`jobs` is null");
  vpipe_stages_close(stages);
}

TEST_CASE("wrong settings are named, and leave no encoder") {
  const vpipe_video_format format = c_format({{.width = 16, .height = 16}, {}});
  const auto refuse = [&](const char* cause, const auto& spoil) {
    vpipe_settings settings = c_defaults();
    spoil(settings);
    auto* encoder = reinterpret_cast<vpipe_encoder*>(&settings);
    refused(vpipe_encoder_open(&format, &settings, &encoder), cause);
    CHECK(encoder == nullptr);
  };
  refuse("size member of `settings`", [](vpipe_settings& s) { s.size = 0; });
  refuse("size member of `settings`", [](vpipe_settings& s) { s.size = 20; });
  refuse("size member of `settings`", [](vpipe_settings& s) { s.size = 1 << 20; });
  refuse("`settings.preset` cannot be 4", [](vpipe_settings& s) { s.preset = 4; });
  refuse("`settings.codec` cannot be 2", [](vpipe_settings& s) { s.codec = 2; });
  refuse("`codec = hevc`", [](vpipe_settings& s) { s.lossless = 1; });
  refuse("`settings.tune` cannot be -1", [](vpipe_settings& s) { s.tune = -1; });
  refuse("`qp` must be from 0 to 51", [](vpipe_settings& s) { s.qp = -2; });
  refuse("`settings.gpus` is null", [](vpipe_settings& s) { s.gpu_count = 2; });
  refuse("`settings.gpu_count` cannot be 65", [](vpipe_settings& s) { s.gpu_count = 65; });
  refuse("cannot be shared", [](vpipe_settings& s) {
    static constexpr std::array kTwice{0, 0};
    s.gpus = kTwice.data();
    s.gpu_count = kTwice.size();
    s.low_latency = 1;
  });
  refuse("timeout", [](vpipe_settings& s) { s.gpu_timeout_s = 0; });
  const vpipe_video_format zeroed{.size = sizeof zeroed, .width = 16, .height = 16};
  vpipe_encoder* unopened = nullptr;
  refused(vpipe_encoder_open(&zeroed, nullptr, &unopened), "vpipe_video_format_init");
  refused(vpipe_encoder_open(&format, nullptr, nullptr), "`encoder` is null");
  refused(vpipe_settings_init(nullptr, sizeof(vpipe_settings)), "`settings` is null");
  vpipe_encoder_close(nullptr);
}

TEST_CASE("the library describes itself as it does to C++") {
  CHECK(vpipe_version() == version());
  CHECK(vpipe_gpu_build() == gpu_build());
  int count = 0;
  ok(vpipe_gpu_count(&count));
  for (const int index : {0, count}) {
    vpipe_gpu_probe probe{sizeof probe};
    ok(vpipe_probe_gpu(index, &probe));
    CHECK(probe.status == (index == 0 ? VPIPE_GPU_USABLE : VPIPE_GPU_NO_DEVICE));
    CHECK(probe.description == probe_gpu(index).description);
  }
  c_open(c_format({{.width = 16, .height = 16}, {}})).reset();
  std::size_t released = 0;
  ok(vpipe_release_idle_memory(&released));
  CHECK(released > 0);
}

TEST_CASE("a warning reaches the log handler") {
  std::string log;
  const auto keep = [](void* text, int level, const char* line) {
    *static_cast<std::string*>(text) += std::to_string(level) + line;
  };
  refused(vpipe_set_log_handler(keep, &log, 4), "`least` cannot be 4");
  ok(vpipe_set_log_handler(keep, &log, VPIPE_LOG_WARNING));
  const std::vector<float> too_bright(16 * 16 * 3, 200);
  const vpipe_frame_format format{.size = sizeof format,
                                  .pixels = VPIPE_PIXELS_RGB,
                                  .width = 16,
                                  .height = 16,
                                  .samples = VPIPE_SAMPLES_FLOAT32};
  const vpipe_frame frame{.size = sizeof frame, .planes = {{too_bright.data(), 16 * 12}}, .format = &format};
  const CEncoder encoder = c_open(c_format({{.width = 16, .height = 16}, {}}));
  ok(vpipe_encoder_submit(encoder.get(), &frame, nullptr));
  std::vector<vpipe_packet> packets;
  c_drain(encoder, &packets);
  ok(vpipe_set_log_handler(nullptr, nullptr, VPIPE_LOG_INFO));
  CHECK(packets.at(0).clipped == 1);
  CHECK(log.starts_with(std::to_string(VPIPE_LOG_WARNING)));
}

}  // namespace vpipe::test
