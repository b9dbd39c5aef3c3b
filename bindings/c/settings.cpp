#include "bindings/c/boundary.hpp"
#include "bindings/c/conversions.hpp"

namespace vpipe::c {
namespace {

vpipe_settings default_settings() {
  const Settings settings;
  return {.size = sizeof(vpipe_settings),
          .preset = static_cast<int>(settings.preset),
          .profile = static_cast<int>(settings.profile),
          .tune = static_cast<int>(settings.tune),
          .low_latency = settings.low_latency,
          .gop = settings.gop,
          .denoise = settings.denoise,
          .slices = settings.slices,
          .gpu = settings.gpu,
          .statistics = settings.statistics,
          .reconstruction = settings.reconstruction,
          .qp = VPIPE_UNSET,
          .bframes = VPIPE_UNSET,
          .crf = VPIPE_UNSET,
          .bitrate = VPIPE_UNSET,
          .maxrate = VPIPE_UNSET,
          .bufsize = VPIPE_UNSET,
          .peak_bitrate = VPIPE_UNSET,
          .gpu_timeout_s = VPIPE_UNSET,
          .intra_refresh = settings.intra_refresh,
          .one_frame_buffer = settings.one_frame_buffer,
          .recovery_frames = settings.recovery_frames,
          .frames_held = VPIPE_UNSET,
          .gpus = nullptr,
          .gpu_count = 0,
          .scene_cuts = settings.scene_cuts,
          .b_adapt = settings.b_adapt,
          .b_layers = settings.b_layers,
          .min_qp = settings.min_qp,
          .max_qp = settings.max_qp,
          .look_ahead = VPIPE_UNSET,
          .references = VPIPE_UNSET,
          .i_qp = VPIPE_UNSET,
          .b_qp = VPIPE_UNSET,
          .level = VPIPE_UNSET,
          .refresh_frames = VPIPE_UNSET,
          .long_term_references = settings.long_term_references,
          .codec = static_cast<int>(settings.codec),
          .lossless = settings.lossless};
}

std::vector<int> gpus_of(const vpipe_settings& c) {
  const int count = in_range(static_cast<std::int64_t>(c.gpu_count), 0, kMaxGpus, "settings.gpu_count");
  if (count == 0) return {};
  const int* first = &required(c.gpus, "settings.gpus");
  return {first, first + count};
}

}  // namespace

Settings settings_of(const vpipe_settings* settings) {
  if (settings == nullptr) return {};
  const vpipe_settings c = read(settings, "settings", default_settings());
  return {.preset = enum_of<Preset::ultrafast, VPIPE_PRESET_ULTRAFAST>(c.preset, "settings.preset"),
          .profile = enum_of<Profile::high, VPIPE_PROFILE_HIGH>(c.profile, "settings.profile"),
          .tune = enum_of<Tune::ssim, VPIPE_TUNE_SSIM>(c.tune, "settings.tune"),
          .low_latency = c.low_latency != 0,
          .qp = unless_unset(c.qp),
          .gop = c.gop,
          .denoise = c.denoise,
          .gpu = c.gpu,
          .gpu_timeout_s = unless_unset(c.gpu_timeout_s),
          .statistics = c.statistics != 0,
          .reconstruction = c.reconstruction != 0,
          .crf = unless_unset(c.crf),
          .bframes = unless_unset(c.bframes),
          .bitrate = unless_unset(c.bitrate),
          .maxrate = unless_unset(c.maxrate),
          .bufsize = unless_unset(c.bufsize),
          .slices = c.slices,
          .peak_bitrate = unless_unset(c.peak_bitrate),
          .intra_refresh = c.intra_refresh != 0,
          .one_frame_buffer = c.one_frame_buffer != 0,
          .recovery_frames = c.recovery_frames,
          .frames_held = unless_unset(c.frames_held),
          .gpus = gpus_of(c),
          .look_ahead = unless_unset(c.look_ahead),
          .scene_cuts = c.scene_cuts != 0,
          .b_adapt = c.b_adapt != 0,
          .b_layers = c.b_layers,
          .references = unless_unset(c.references),
          .i_qp = unless_unset(c.i_qp),
          .b_qp = unless_unset(c.b_qp),
          .min_qp = c.min_qp,
          .max_qp = c.max_qp,
          .level = unless_unset(c.level),
          .refresh_frames =
              unless_unset(in_range(c.refresh_frames, VPIPE_UNSET, INT32_MAX, "settings.refresh_frames")),
          .long_term_references = c.long_term_references != 0,
          .codec = enum_of<Standard::hevc, VPIPE_CODEC_HEVC>(c.codec, "settings.codec"),
          .lossless = c.lossless != 0};
}

}  // namespace vpipe::c

vpipe_status vpipe_settings_init(vpipe_settings* settings, size_t size) {
  return vpipe::c::initialise(vpipe::c::default_settings(), settings, size, "settings");
}

vpipe_status vpipe_settings_validate(const vpipe_settings* settings) {
  return vpipe::c::guarded([&] { vpipe::validate(vpipe::c::settings_of(settings)); });
}
