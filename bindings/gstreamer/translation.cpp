#include "bindings/gstreamer/translation.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <thread>

namespace vpipe::gst {
namespace {

constexpr std::int64_t kLeastBits = 1000;
constexpr std::int64_t kUsualGopSeconds = 10;

std::int64_t bits_of(unsigned kbits) {
  return std::min(std::int64_t{1000} * kbits, kMaxBitrate);
}

Preset preset_for(Speed speed) {
  static_assert(static_cast<std::size_t>(Speed::placebo) == kPresetNames.size());
  return speed == Speed::none ? Preset::medium : kPresetNames.at(static_cast<std::size_t>(speed) - 1).preset;
}

int gop_for(const Options& options, Rational frame_rate) {
  if (options.key_int_max > 0) return static_cast<int>(options.key_int_max);
  return static_cast<int>(
      std::clamp<std::int64_t>(kUsualGopSeconds * frame_rate.num / frame_rate.den, 1, 1 << 16));
}

/// x264enc takes a buffer of less than a frame for one frame.
void set_cap(const Rate& rate, Rational frame_rate, Settings& settings) {
  if (rate.buffer_ms == 0) return;
  const std::int64_t maxrate = bits_of(rate.kbits_per_second);
  const std::int64_t buffer = maxrate * rate.buffer_ms / 1000;
  const std::int64_t frame = maxrate * frame_rate.den / frame_rate.num;
  settings.maxrate = maxrate;
  settings.one_frame_buffer = buffer <= frame && settings.low_latency && settings.bitrate;
  if (!settings.one_frame_buffer)
    settings.bufsize = std::clamp(std::max(buffer, frame), kLeastBits, kMaxBitrate);
}

void set_rate_control(const Options& options, const Rate& rate, Rational frame_rate, Settings& settings) {
  if (options.pass == Pass::quant) {
    settings.qp = static_cast<int>(options.quantizer);
    return;
  }
  if (options.pass == Pass::qual) {
    settings.crf = options.quantizer;
  } else {
    settings.bitrate = bits_of(rate.kbits_per_second);
  }
  if (options.pass == Pass::cbr || options.pass == Pass::qual) set_cap(rate, frame_rate, settings);
  if (options.peak_kbits_per_second > 0) settings.peak_bitrate = bits_of(options.peak_kbits_per_second);
}

}  // namespace

bool wants_low_latency(const Options& options) {
  if ((options.tune & kZeroLatency) != 0 || options.intra_refresh) return true;
  // x264 does not look ahead with these, so their pipelines have no queues for it.
  const bool is_hasty =
      options.speed == Speed::ultrafast || options.speed == Speed::superfast || options.rc_lookahead == 0;
  return is_hasty && options.codec == Standard::h264 && options.bframes.value_or(0) == 0;
}

bool wants_cabac(const Options& options) {
  return options.cabac && (options.tune & kFastDecode) == 0;
}

Settings settings_for(const Options& options, const Rate& rate, Profile profile, Rational frame_rate) {
  Settings settings{.preset = preset_for(options.speed),
                    .profile = profile,
                    .tune = options.psy_tune == PsyTune::psnr   ? Tune::psnr
                            : options.psy_tune == PsyTune::ssim ? Tune::ssim
                                                                : Tune::visual,
                    .low_latency = wants_low_latency(options),
                    .gop = gop_for(options, frame_rate),
                    .statistics = options.psnr,
                    .intra_refresh = options.intra_refresh,
                    .long_term_references = options.long_term_references,
                    .codec = options.codec};
  if ((options.tune & kZeroLatency) != 0) settings.frames_held = kLiveFramesHeld;
  settings.bframes = settings.low_latency || profile == Profile::baseline ? 0 : options.bframes;
  set_rate_control(options, rate, frame_rate, settings);
  return settings;
}

int libavcodec_delay(const Settings& settings) {
  if (settings.low_latency) return 0;
  // In the order of `Preset`. libx264's look-ahead is no longer than this, but for two frames at `slow`.
  // That of libx265 is shorter, and it has fewer threads.
  constexpr std::array kLookAhead{24, 40, 48, 16};
  constexpr int kUsualBFrames = 7;
  const int bframes = settings.bframes.value_or(kUsualBFrames);
  const int look_ahead = settings.qp ? 0 : kLookAhead.at(static_cast<std::size_t>(settings.preset));
  // libx264 holds a frame in each of its threads, of which it has three for two cores.
  const int threads = static_cast<int>(3 * std::thread::hardware_concurrency() / 2);
  return look_ahead + 2 * bframes + std::max(bframes, 4) + threads;
}

}  // namespace vpipe::gst
