#include "io/codec/options.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "io/base/ffmpeg_log.hpp"
#include "io/codec/codec_clock.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

// In the order of the enumerations. x264's own ultrafast would give up CABAC, B-frames and deblocking.
// x265 has the same names.
constexpr std::array kX264Presets{"veryfast", "medium", "slow", "superfast"};
constexpr std::array kPresets{"fast", "medium", "slow", "fast"};
constexpr std::array kProfiles{"baseline", "main", "high"};
constexpr std::array kTunes{"", "psnr", "ssim"};
constexpr std::array kProfileIds{66 | 1 << 9, 77, 100};  // profile_idc; bit 9 is FFmpeg's "constrained".
constexpr std::array<std::string_view, 3> kWithoutBFrames{"libopenh264", "h264_omx", "h264_v4l2m2m"};

template <class Table, class Enum>
auto entry(const Table& table, Enum value) {
  return table.at(static_cast<std::size_t>(value));
}

bool is_openh264(const AVCodec& codec) {
  return std::string_view(codec.name) == "libopenh264";
}

bool holds_a_rate(const Settings& settings) {
  return settings.bitrate || settings.maxrate;
}

// OpenH264 would open, and then fail on the first frame without saying why.
void require_supported_size(const AVCodec& codec, const VideoFormat& format) {
  if (is_openh264(codec) && std::min(format.width, format.height) < 16) {
    throw Error("libopenh264 cannot encode a picture of less than 16 pixels a side");
  }
}

void describe(AVCodecContext& context, const VideoFormat& format) {
  context.width = format.width;
  context.height = format.height;
  context.pix_fmt = coded_layout_of(format);
  context.framerate = {format.frame_rate.num, format.frame_rate.den};
  context.time_base = av_inv_q(context.framerate);
  context.sample_aspect_ratio = {format.sample_aspect.num, format.sample_aspect.den};
  context.color_primaries = static_cast<AVColorPrimaries>(format.color.primaries);
  context.color_trc = static_cast<AVColorTransferCharacteristic>(format.color.transfer);
  context.colorspace = static_cast<AVColorSpace>(format.color.matrix);
  if (format.color.centred_chroma) context.chroma_sample_location = AVCHROMA_LOC_CENTER;
  context.color_range = format.color.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
}

/// Returns false if the encoder has no such option, or refuses the value.
bool offer(AVCodecContext& context, const char* option, double value) {
  return context.priv_data != nullptr && av_opt_set_double(context.priv_data, option, value, 0) >= 0;
}

void set_rates(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  if (settings.bitrate) context.bit_rate = *settings.bitrate;
  if (const auto cap = cap_of(settings, format)) {
    context.rc_max_rate = cap->maxrate;
    context.rc_buffer_size = static_cast<int>(cap->bufsize);
    context.rc_initial_buffer_occupancy = static_cast<int>(cap->bufsize * 9 / 10);
  }
}

void set_intra_refresh(AVCodecContext& context) {
  if (offer(context, "intra-refresh", 1)) return;
  spdlog::info("{} has no intra refresh, so `intra_refresh` has no effect", context.codec->name);
}

int macroblock_rows(const AVCodecContext& context) {
  return (context.height + 15) / 16;
}

/// x264 and x265 are told only the average frame rate, and lower their QP as that falls. This returns the CRF
/// that undoes the part which pauses cause.
double crf_for_pauses(const VideoFormat& format) {
  constexpr double kCrfPerDoubling = 2.4;
  const auto doublings = [](Rational rate) {
    return std::log2(std::clamp(static_cast<double>(rate.num) / rate.den, 1.0, 100.0));
  };
  if (format.usual_rate.num == 0) return 0;
  return kCrfPerDoubling * (doublings(format.usual_rate) - doublings(format.frame_rate));
}

/// Returns the QP of `settings`, or else the CRF to give x264 or x265.
double quality_level(const AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  if (settings.qp) return *settings.qp;
  const double pauses = follows_timestamps(*context.codec, format, settings) ? 0 : crf_for_pauses(format);
  return std::min<double>(settings.crf.value_or(default_crf(settings.codec)) + pauses, kMaxQp);
}

void set_x264_quality(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  const double level = quality_level(context, format, settings);
  if (level < 1) {
    spdlog::info("libx264 runs at {} 1: below that it is lossless, in a profile that few players open",
                 settings.qp ? "QP" : "CRF");
  }
  offer(context, settings.qp ? "qp" : "crf", std::max(level, 1.0));
}

void set_x264_bframes(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  if (settings.bframes) context.max_b_frames = *settings.bframes;
  if (settings.bframes || settings.low_latency || settings.profile == Profile::baseline) return;
  // When it reorders frames, it spends the bits of a pause before the packets' dts have reached that pause.
  if (cap_of(settings) && format.usual_rate.num != 0 &&
      follows_timestamps(*context.codec, format, settings)) {
    spdlog::info("libx264 writes no B-frames: with them it would break the cap where the frame rate varies");
    context.max_b_frames = 0;
  }
}

/// Returns the parameters that x264 and x265 spell alike.
std::string shared_limits(const Settings& settings) {
  std::string params = fmt::format(":qpmin={}", settings.min_qp);
  if (settings.max_qp < kMaxQp) params += fmt::format(":qpmax={}", settings.max_qp);
  if (!settings.scene_cuts) params += ":scenecut=0";
  if (!settings.b_adapt) params += ":b-adapt=0";
  if (settings.references) params += fmt::format(":ref={}", *settings.references);
  return params;
}

std::string x264_limits(const Settings& settings) {
  std::string params = shared_limits(settings);
  if (settings.look_ahead) params += fmt::format(":rc-lookahead={}", *settings.look_ahead);
  if (settings.b_layers == 1) params += ":b-pyramid=none";
  if (settings.level) params += fmt::format(":level={}", *settings.level);
  return params;
}

void configure_x264(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  if (!settings.bitrate) set_x264_quality(context, format, settings);
  // With zerolatency each thread codes a slice of its own, of four rows or more, whatever was asked for.
  if (settings.low_latency && context.slices > 1)
    context.thread_count = 4 * context.slices <= macroblock_rows(context) ? context.slices : 1;
  set_x264_bframes(context, format, settings);
  std::string tune = entry(kTunes, settings.tune);
  if (settings.low_latency) tune += tune.empty() ? "zerolatency" : ",zerolatency";

  av_opt_set(context.priv_data, "preset", entry(kX264Presets, settings.preset), 0);
  av_opt_set(context.priv_data, "profile", entry(kProfiles, settings.profile), 0);
  // Its AVX-512 code for mbtree reads memory that it never wrote, at some widths, so that each run differs.
  const bool has_mbtree = !settings.qp && !settings.low_latency;
  std::string params = has_mbtree ? "cpu-independent=1" : "cpu-independent=0";
  params += x264_limits(settings);
  if (settings.intra_refresh) params += ":scenecut=0:ref=1";  // It refreshes with one reference only.
  // FFmpeg 4.4 does not pass this on.
  if (context.chroma_sample_location == AVCHROMA_LOC_CENTER) params += ":chromaloc=1";
  if (follows_timestamps(*context.codec, format, settings)) {
    context.time_base = CodecClock::kTimeBase;
    params += ":force-cfr=0";  // zerolatency would ignore the timestamps.
  }
  av_opt_set(context.priv_data, "x264-params", params.c_str(), 0);
  if (!tune.empty()) av_opt_set(context.priv_data, "tune", tune.c_str(), 0);
}

std::string x265_structure(const Settings& settings) {
  std::string params = shared_limits(settings);
  if (settings.level) params += fmt::format(":level-idc={}", *settings.level);
  // This is the tuning zerolatency, which x265 could not combine with another.
  if (settings.low_latency)
    return params + ":bframes=0:b-adapt=0:rc-lookahead=0:scenecut=0:cutree=0:frame-threads=1";
  if (settings.bframes) params += fmt::format(":bframes={}", *settings.bframes);
  if (settings.b_layers == 1) params += ":b-pyramid=0";
  // Its look-ahead must be longer than a run of B-frames. Its presets have at most 4 of those, and at least
  // 10 frames.
  const int shortest = settings.bframes.value_or(4) + 1;
  if (settings.look_ahead || shortest > 10)
    params += fmt::format(":rc-lookahead={}", std::max(settings.look_ahead.value_or(0), shortest));
  return params;
}

std::string x265_colours(const VideoFormat& format) {
  std::string params = format.color.centred_chroma && !format.grey ? ":chromaloc=1" : "";
  if (const auto& display = format.mastering_display) {
    const auto& [red, green, blue, white] = display->chromaticities;
    params += fmt::format(":master-display=G({},{})B({},{})R({},{})WP({},{})L({},{})", green[0], green[1],
                          blue[0], blue[1], red[0], red[1], white[0], white[1], display->max_luminance,
                          display->min_luminance);
  }
  const auto& levels = format.light_levels;
  return params + (levels ? fmt::format(":max-cll={},{}", levels->max_cll, levels->max_fall) : ":cll=0");
}

void configure_x265(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  // It would print to stderr itself, start GOPs with pictures that are not IDR, and list its options in each.
  std::string params = "log-level=none:open-gop=0:info=0" + x265_structure(settings) + x265_colours(format);
  // In a picture of fewer than four blocks of 16 across, its CU-tree writes past the end of a buffer.
  if (format.width <= 48) params += ":cutree=0";
  if (settings.lossless) {
    params += ":lossless=1";
  } else if (!settings.bitrate) {
    params += fmt::format(":{}={}", settings.qp ? "qp" : "crf", quality_level(context, format, settings));
  }
  const int bframes = settings.low_latency ? 0 : settings.bframes.value_or(kMaxBFrames);
  context.has_b_frames = std::min({bframes, settings.b_layers, 2});  // Older FFmpegs leave it at 0.
  av_opt_set(context.priv_data, "x265-params", params.c_str(), 0);
  av_opt_set(context.priv_data, "preset", entry(kX264Presets, settings.preset), 0);
  if (settings.tune != Tune::visual) av_opt_set(context.priv_data, "tune", entry(kTunes, settings.tune), 0);
}

void set_fixed_qp(AVCodecContext& context, int qp) {
  if (!offer(context, "qp", qp)) context.qmin = context.qmax = std::max(qp, 1);  // OpenH264's 0 is "unset".
}

void set_other_quality(AVCodecContext& context, const Settings& settings) {
  if (settings.bitrate) return;
  if (settings.qp) return set_fixed_qp(context, *settings.qp);
  const double crf = settings.crf.value_or(default_crf(settings.codec));
  const double level = std::max(crf, 1.0);  // 0 is "lossless" to some, and "unset" to NVENC.
  if (offer(context, "crf", level) || offer(context, "cq", level)) {
    context.bit_rate = 0;  // The default rate would cap the quality.
    return;
  }
  const int qp = std::min(static_cast<int>(std::lround(crf - kDefaultCrf + kDefaultQp)), kMaxQp);
  if (settings.crf) {
    spdlog::info("{} has no constant quality, so `crf` becomes `qp = {}`", context.codec->name, qp);
  }
  if (settings.maxrate) {
    spdlog::info("{} runs at a fixed QP, which `maxrate` cannot cap: give `bitrate`", context.codec->name);
    context.rc_max_rate = context.rc_buffer_size = context.rc_initial_buffer_occupancy = 0;
  }
  set_fixed_qp(context, qp);
}

void set_other_rate_mode(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  const std::string name = context.codec->name;
  if (format.usual_rate.num != 0 && (settings.bitrate || context.rc_max_rate > 0))
    spdlog::info("{} holds a bitrate by the average frame rate, not by the timestamps", name);
  if (!settings.bitrate || !cap_of(settings)) return;
  // Its allow_skip_frames stays off, since every frame must give a packet.
  if (is_openh264(*context.codec))
    spdlog::info("{} keeps to a cap only by dropping frames, so it may exceed it", name);
  if (context.rc_max_rate == context.bit_rate && context.priv_data != nullptr)
    av_opt_set(context.priv_data, "rc", "cbr", 0);
}

void set_other_bframes(AVCodecContext& context, const Settings& settings) {
  if (settings.low_latency || settings.profile == Profile::baseline) context.max_b_frames = 0;
  if (!settings.bframes) return;
  if (std::ranges::find(kWithoutBFrames, context.codec->name) == kWithoutBFrames.end()) {
    context.max_b_frames = *settings.bframes;
  } else if (*settings.bframes > 0) {
    spdlog::info("{} writes no B-frames, so `bframes` has no effect", context.codec->name);
  }
}

// Encoders name their options as they please, so each is offered every spelling and takes those it knows.
void configure_other(AVCodecContext& context, const VideoFormat& format, const Settings& settings) {
  if (settings.lossless)
    throw UsageError(fmt::format("`lossless` needs the GPU encoder or libx265, not {}", context.codec->name));
  const bool is_h264 = settings.codec == Standard::h264;
  if (is_h264) context.profile = entry(kProfileIds, settings.profile);
  set_other_quality(context, settings);
  set_other_rate_mode(context, format, settings);
  set_other_bframes(context, settings);
  if (context.priv_data == nullptr) return;
  av_opt_set(context.priv_data, "preset", entry(kPresets, settings.preset), 0);
  if (is_h264) av_opt_set(context.priv_data, "profile", entry(kProfiles, settings.profile), 0);
  av_opt_set_int(context.priv_data, "zerolatency", settings.low_latency ? 1 : 0, 0);
}

}  // namespace

bool is_x264(const AVCodec& codec) {
  return std::string_view(codec.name) == "libx264";
}

bool is_x265(const AVCodec& codec) {
  return std::string_view(codec.name) == "libx265";
}

bool follows_timestamps(const AVCodec& codec, const VideoFormat& format, const Settings& settings) {
  return is_x264(codec) && holds_a_rate(settings) && format.time_base.num != 0;
}

/// x264 takes offsets only with adaptive quantisation on, and new rates only under a cap.
Codec::Abilities abilities_of(const AVCodec& codec, const Settings& settings) {
  return {.idr = true,
          .qp_offsets = is_x264(codec) && !settings.qp && settings.tune != Tune::psnr,
          .bitrate = is_x264(codec) && cap_of(settings)};
}

Owned<AVCodecContext> open_encoder(const AVCodec& codec, const VideoFormat& format,
                                   const Settings& settings) {
  require_supported_size(codec, format);
  auto context = own(avcodec_alloc_context3(&codec));
  describe(*context, format);
  context->gop_size = settings.gop;
  context->thread_count = 0;
  if (settings.slices > 1) context->slices = std::min(settings.slices, macroblock_rows(*context));
  set_rates(*context, format, settings);
  offer(*context, "forced-idr", 1);
  if (settings.intra_refresh) set_intra_refresh(*context);
  if (is_x264(codec)) {
    configure_x264(*context, format, settings);
  } else if (is_x265(codec)) {
    configure_x265(*context, format, settings);
  } else {
    configure_other(*context, format, settings);
  }

  take_ffmpeg_error();
  if (const int status = avcodec_open2(context.get(), &codec, nullptr); status < 0) {
    const std::string logged_error = take_ffmpeg_error();
    throw Error(std::string("cannot open ") + codec.name + ": " +
                (logged_error.empty() ? error_text(status) : logged_error));
  }
  return context;
}

}  // namespace vpipe::io
