#include "vpipe/settings.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "src/h264/level.hpp"
#include "src/hevc/level.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

constexpr std::int64_t kLeast = 1000;  // The fewest bits in a rate or a buffer.

// A message names a setting in backticks, so that a program can show its own flag in that place.

/// Written so that NaN fails.
template <class Number>
void require_range(std::string_view name, Number value, std::int64_t low, std::int64_t high) {
  if (value >= static_cast<Number>(low) && value <= static_cast<Number>(high)) return;
  throw UsageError(fmt::format("{} must be from {} to {}, not {}", name, low, high, value));
}

void require_no_contradiction(const Settings& settings) {
  if (settings.qp && settings.crf) {
    throw UsageError(fmt::format("`qp = {}` and `crf = {:g}` both set the quality: give only one",
                                 *settings.qp, *settings.crf));
  }
  if (settings.low_latency && settings.look_ahead.value_or(0) > 0) {
    throw UsageError(fmt::format("`low_latency` waits for no frames, so it cannot go with `look_ahead = {}`",
                                 *settings.look_ahead));
  }
  const int bframes = settings.bframes.value_or(0);
  if (bframes > 0 && settings.profile == Profile::baseline) {
    throw UsageError(
        fmt::format("`profile = baseline` has no B-frames, so it cannot go with `bframes = {}`", bframes));
  }
  if (bframes > 0 && settings.low_latency) {
    throw UsageError(fmt::format("`{}` reorders no frames, so it cannot go with `bframes = {}`",
                                 settings.intra_refresh ? "intra_refresh" : "low_latency", bframes));
  }
}

void require_low_latency_for_losses(const Settings& settings) {
  if (settings.low_latency) return;
  if (settings.intra_refresh)
    throw UsageError("`intra_refresh` needs `low_latency`: its pictures are not reordered");
  if (settings.recovery_frames > 0)
    throw UsageError("`recovery_frames` needs `low_latency`, as invalidate() does");
}

void require_sound_rates(const Settings& settings) {
  for (const auto& [name, value] :
       {std::pair("`bitrate`", settings.bitrate), std::pair("`maxrate`", settings.maxrate),
        std::pair("`bufsize`", settings.bufsize)}) {
    if (value && *value > 0 && *value < kLeast)
      throw UsageError(fmt::format("{0} counts bits, and {1} is too few: did you mean {1}k?", name, *value));
    require_range(name, value.value_or(kLeast), kLeast, kMaxBitrate);
  }
  require_range("`peak_bitrate`", settings.peak_bitrate.value_or(kLeast), kLeast, kMaxBitrate);
  if (settings.bitrate && (settings.qp || settings.crf)) {
    throw UsageError(
        fmt::format("`bitrate` and `{}` both set the quality: give only one. `maxrate` caps a `crf`",
                    settings.qp ? "qp" : "crf"));
  }
  if (settings.one_frame_buffer && settings.bufsize)
    throw UsageError("`one_frame_buffer` and `bufsize` both size the buffer: give only one");
  if ((settings.bufsize || settings.one_frame_buffer) && !settings.maxrate && !settings.bitrate)
    throw UsageError("`bufsize` needs the rate that fills it: give `maxrate` or `bitrate`");
  if (settings.qp && settings.maxrate)
    throw UsageError("`qp` fixes the quantiser, so `maxrate` cannot cap it: use `crf`");
  if (settings.bitrate && settings.maxrate && *settings.bitrate > *settings.maxrate) {
    throw UsageError(fmt::format("`bitrate = {}` is an average, so it cannot be above `maxrate = {}`",
                                 *settings.bitrate, *settings.maxrate));
  }
}

void require_sound_qps(const Settings& settings) {
  require_range("`qp`", settings.qp.value_or(kDefaultQp), 0, kMaxQp);
  require_range("`i_qp`", settings.i_qp.value_or(kDefaultQp), 0, kMaxQp);
  require_range("`b_qp`", settings.b_qp.value_or(kDefaultQp), 0, kMaxQp);
  require_range("`max_qp`", settings.max_qp, 0, kMaxQp);
  require_range("`min_qp`", settings.min_qp, 0, settings.max_qp);
  if ((settings.i_qp || settings.b_qp) && !settings.qp) throw UsageError("`i_qp` and `b_qp` need `qp`");
}

void require_sound_structure(const Settings& settings) {
  require_range("`look_ahead`", settings.look_ahead.value_or(0), 0, kMaxLookAhead);
  require_range("`b_layers`", settings.b_layers, 1, kMaxBLayers);
  require_range("`references`", settings.references.value_or(1), 1, kMaxDpbFrames);
  if (settings.refresh_frames.value_or(1) < 1) throw UsageError("`refresh_frames` must be at least 1");
  const bool is_hevc = settings.codec == Standard::hevc;
  if (settings.level && !(is_hevc ? hevc::is_level : h264::is_level)(*settings.level)) {
    throw UsageError(fmt::format("`level = {}` is not ten times a level of {}", *settings.level,
                                 is_hevc ? "HEVC" : "H.264"));
  }
  if (const auto& hrd = settings.vui.hrd) {
    require_range("the rate of `vui.hrd`", hrd->maxrate, 64, kMaxBitrate);
    require_range("the size of `vui.hrd`", hrd->bufsize, 16, kMaxBitrate);
    if (hrd->maxrate % 64 != 0 || hrd->bufsize % 16 != 0)
      throw UsageError("`vui.hrd` has a rate in multiples of 64, and a size in multiples of 16");
  }
  if (const auto& clips = settings.scene_clips;
      clips && (clips->shortest < 0 || clips->longest < std::max<std::int64_t>(clips->shortest, 1)))
    throw UsageError("`scene_clips` needs a longest length above 0, and a shortest from 0 to that");
  require_range("`idr_pic_id`", settings.idr_pic_id, 0, 14);
  require_range("`vui.video_format`", settings.vui.video_format, 0, 5);
  require_range("`vui.chroma_location`", settings.vui.chroma_location.value_or(0), 0, 5);
}

void require_tools_of_codec(const Settings& settings) {
  require_range("`codec`", static_cast<int>(settings.codec), 0, static_cast<int>(Standard::hevc));
  if (settings.codec == Standard::h264) {
    if (settings.lossless) throw UsageError("H.264 cannot be `lossless`: give `codec = hevc` too");
    return;
  }
  for (const auto& [name, is_set] :
       {std::pair("`profile`", settings.profile != Profile::high),
        std::pair("`slices`", settings.slices != 1), std::pair("`intra_refresh`", settings.intra_refresh),
        std::pair("`vui.hrd`", settings.vui.hrd.has_value()),
        std::pair("`vui.picture_timing`", settings.vui.picture_timing)}) {
    if (is_set)
      throw UsageError(fmt::format("{} is only for H.264, so it cannot go with `codec = hevc`", name));
  }
}

void require_no_loss(const Settings& settings) {
  for (const auto& [name, is_set] :
       {std::pair("`crf`", settings.crf.has_value()), std::pair("`qp`", settings.qp.has_value()),
        std::pair("`bitrate`", settings.bitrate.has_value()),
        std::pair("`maxrate`", settings.maxrate.has_value()), std::pair("`min_qp`", settings.min_qp != 0),
        std::pair("`max_qp`", settings.max_qp != kMaxQp), std::pair("`denoise`", settings.denoise != 0)}) {
    if (is_set) throw UsageError(fmt::format("`lossless` keeps every sample, so it cannot go with {}", name));
  }
}

void require_sound_hdr(const VideoFormat& format) {
  if (const auto& display = format.mastering_display) {
    for (const auto& point : display->chromaticities) {
      for (const int coordinate : point)
        require_range("a mastering display's chromaticity", coordinate, 0, 50'000);
    }
    require_range("a mastering display's most luminance", display->max_luminance, 0, UINT32_MAX);
    require_range("a mastering display's least luminance", display->min_luminance, 0, display->max_luminance);
  }
  if (const auto& levels = format.light_levels) {
    for (const int nits : {levels->max_cll, levels->max_fall})
      require_range("a light level", nits, 0, UINT16_MAX);
  }
}

void require_sound_gpus(const Settings& settings) {
  const int least = settings.gpus.empty() ? settings.gpu : std::ranges::min(settings.gpus);
  if (least < 0) throw UsageError(fmt::format("a GPU's index is 0 or more, not {}", least));
  require_range("the number of gpus", std::ssize(settings.gpus), 0, kMaxGpus);
  if (const auto obstacle = obstacle_to_dealing(settings); obstacle && settings.gpus.size() > 1)
    throw UsageError("this stream cannot be shared among several GPUs: " + *obstacle);
}

}  // namespace

std::optional<std::string> obstacle_to_dealing(const Settings& settings) {
  if (settings.intra_refresh) return "`intra_refresh` has no closed GOPs";
  if (settings.scene_clips) return "`scene_clips` measures each clip from the start of the one before";
  if (settings.low_latency) return "`low_latency` holds back no frames for another GPU to work on";
  if (settings.bitrate) return "`bitrate` steers each GOP by the size of those before it";
  if (cap_of(settings)) return "`maxrate` carries its buffer from each GOP to the next";
  return std::nullopt;
}

std::optional<Cap> cap_of(const Settings& settings) {
  if (!settings.maxrate && !settings.bufsize && !settings.one_frame_buffer) return std::nullopt;
  const std::int64_t maxrate = settings.maxrate.value_or(settings.bitrate.value_or(0));
  return Cap{maxrate, settings.bufsize.value_or(settings.one_frame_buffer ? 0 : maxrate)};
}

std::optional<Cap> cap_of(const Settings& settings, const VideoFormat& format) {
  if (!settings.one_frame_buffer) return cap_of(settings);
  validate(settings);
  validate(format);
  const std::int64_t maxrate = cap_of(settings).value().maxrate;
  const Rational rate = busiest_rate(format);
  const std::int64_t share = std::min(maxrate * rate.den / rate.num, kMaxBitrate);
  if (share < kLeast) {
    throw UsageError(
        fmt::format("`maxrate = {}` gives one frame {} bits, and a buffer needs {}", maxrate, share, kLeast));
  }
  return Cap{maxrate, share};
}

void validate(const Settings& settings) {
  require_range("`preset`", static_cast<int>(settings.preset), 0, static_cast<int>(Preset::ultrafast));
  require_range("`profile`", static_cast<int>(settings.profile), 0, static_cast<int>(Profile::high));
  require_range("`tune`", static_cast<int>(settings.tune), 0, static_cast<int>(Tune::ssim));
  require_tools_of_codec(settings);
  if (settings.lossless) require_no_loss(settings);
  require_sound_qps(settings);
  require_range("`crf`", settings.crf.value_or(kDefaultCrf), 0, kMaxQp);
  require_range("`bframes`", settings.bframes.value_or(0), 0, kMaxBFrames);
  require_range("`denoise`", settings.denoise, 0, kMaxDenoise);
  if (settings.gop < 1) throw UsageError(fmt::format("`gop` must be at least 1, not {}", settings.gop));
  if (settings.gpu_timeout_s && !(*settings.gpu_timeout_s > 0)) {
    throw UsageError("`gpu_timeout_s` must be more than 0 seconds");
  }
  require_range("`slices`", settings.slices, 1, kMaxSlices);
  require_range("`frames_held`", settings.frames_held.value_or(kMaxFramesHeld), 2, kMaxFramesHeld);
  if (settings.frames_held && !settings.low_latency)
    throw UsageError("`frames_held` needs `low_latency`: a look-ahead holds the frames that it needs");
  require_range("`recovery_frames`", settings.recovery_frames, 0, kMaxRecoveryFrames);
  require_sound_structure(settings);
  require_low_latency_for_losses(settings);
  require_no_contradiction(settings);
  require_sound_rates(settings);
  require_sound_gpus(settings);
}

void validate(const VideoFormat& format) {
  if (format.width < 2 || format.height < 2 || format.width % 2 != 0 || format.height % 2 != 0) {
    throw UsageError(fmt::format("a 4:2:0 picture needs an even width and height above 0, not {}x{}",
                                 format.width, format.height));
  }
  if (!h264::fits_a_level(format.width, format.height)) {
    throw Error(
        fmt::format("{}x{} is past level 6.2: at most 139264 macroblocks (8192x4352), and 16880 a side",
                    format.width, format.height));
  }
  if (format.frame_rate.num < 1 || format.frame_rate.den < 1) {
    throw UsageError(fmt::format("the frame rate must be positive, not {}/{}", format.frame_rate.num,
                                 format.frame_rate.den));
  }
  if (format.usual_rate.num != 0 && (format.usual_rate.num < 0 || format.usual_rate.den < 1)) {
    throw UsageError(fmt::format("the usual frame rate must be positive or 0, not {}/{}",
                                 format.usual_rate.num, format.usual_rate.den));
  }
  if (format.time_base.num != 0 && (format.time_base.num < 0 || format.time_base.den < 1)) {
    throw UsageError(fmt::format("the time base must be positive or 0, not {}/{}", format.time_base.num,
                                 format.time_base.den));
  }
  for (const int code : {format.color.primaries, format.color.transfer, format.color.matrix}) {
    require_range("a colour code point", code, 0, 255);
  }
  if (format.bit_depth != 8 && format.bit_depth != 10 && format.bit_depth != 12)
    throw UsageError(fmt::format("`bit_depth` must be 8, 10 or 12, not {}", format.bit_depth));
  require_sound_hdr(format);
}

void validate(const VideoFormat& format, const Settings& settings) {
  validate(settings);
  validate(format);
  if (settings.codec == Standard::h264 && format.bit_depth != 8)
    throw UsageError(fmt::format("`bit_depth = {}` needs `codec = hevc`", format.bit_depth));
  if (settings.codec == Standard::h264 && format.grey) throw UsageError("a grey stream needs `codec = hevc`");
  if (format.bit_depth == 12 && !(format.grey && settings.lossless))
    throw UsageError("`bit_depth = 12` is only for grey pictures with `lossless`");
}

}  // namespace vpipe
