#include "bindings/nvenc/api/configuration.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "bindings/nvenc/api/capabilities.hpp"

namespace vpipe::nvenc {
namespace {

constexpr int kEndless = INT32_MAX;

int narrowed(std::uint32_t value) {
  return static_cast<int>(std::min<std::uint32_t>(value, INT32_MAX));
}

Rational reduced(std::uint64_t num, std::uint64_t den) {
  const std::uint64_t divisor = std::max(std::gcd(num, den), std::uint64_t{1});
  const int excess = std::max(static_cast<int>(std::bit_width(std::max(num, den) / divisor)) - 31, 0);
  return {static_cast<int>(num / divisor >> excess), static_cast<int>(den / divisor >> excess)};
}

void refuse_other_modes(const Request& request) {
  const NV_ENC_INITIALIZE_PARAMS& init = request.init;
  refuse_if(init.enableEncodeAsync != 0, "asynchronous mode, which NVENC has only on Windows");
  refuse_if(init.enableSubFrameWrite, "sub-frame readback");
  refuse_if(init.enableExternalMEHints, "external motion hints");
  refuse_if(init.enableMEOnlyMode, "ME-only mode here; libvpipe's Stages search for motion");
  refuse_if(request.wants_output_on_device(), "output in video memory");
  refuse_if(request.wants_reconstruction_or_block_statistics(),
            "reconstructed frames or block statistics here");
  refuse_if(request.wants_saved_states(), "saved encoder states");
}

void refuse_other_tools(const NV_ENC_CONFIG& config, Standard codec) {
  const NV_ENC_RC_PARAMS& rate = config.rcParams;
  refuse_if(config.frameFieldMode > NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME, "interlaced coding");
  refuse_if(config.monoChromeEncoding != 0, "monochrome coding");
  refuse_if(rate.qpMapMode == NV_ENC_QP_MAP_EMPHASIS && codec == Standard::hevc, "emphasis maps in HEVC");
  refuse_if(rate.cbQPIndexOffset != 0 || rate.crQPIndexOffset != 0, "choice of chroma QP offsets");
  refuse_if(rate.qpMapMode > NV_ENC_QP_MAP_DELTA, "absolute QP maps");
  refuse_if(wants_external_look_ahead(rate), "external look-ahead");
}

Rational frame_rate_of(const NV_ENC_INITIALIZE_PARAMS& init, const CodecConfig& own) {
  const Tick tick = tick_of(own.vui);
  const std::uint64_t ticks_in_a_frame = own.codec == Standard::hevc ? 1 : 2;
  const Rational ticked = reduced(tick.time_scale, ticks_in_a_frame * tick.num_units);
  const bool has_tick = ticked.num != 0 && ticked.den != 0;
  if (init.frameRateNum == 0 || init.frameRateDen == 0) return has_tick ? ticked : Rational{30, 1};
  const Rational rate = reduced(init.frameRateNum, init.frameRateDen);
  refuse_if(has_tick && (ticked.num != rate.num || ticked.den != rate.den),
            "other timing in the VUI than two ticks for each frame of H.264, or one for HEVC");
  return rate;
}

VideoFormat format_of(const NV_ENC_INITIALIZE_PARAMS& init, const CodecConfig& own) {
  const NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui = own.vui;
  VideoFormat format{.width = narrowed(init.encodeWidth),
                     .height = narrowed(init.encodeHeight),
                     .frame_rate = frame_rate_of(init, own),
                     .bit_depth = own.bit_depth};
  if (init.darWidth != 0 && init.darHeight != 0) {
    format.sample_aspect = reduced(std::uint64_t{init.darWidth} * init.encodeHeight,
                                   std::uint64_t{init.darHeight} * init.encodeWidth);
  }
  Color& color = format.color;
  color.centred_chroma = vui.chromaSampleLocationFlag != 0 && vui.chromaSampleLocationTop % 2 == 1;
  if (vui.videoSignalTypePresentFlag == 0) return format;
  color.full_range = vui.videoFullRangeFlag != 0;
  if (vui.colourDescriptionPresentFlag == 0) return format;
  // A matrix of 0 is RGB, which FFmpeg 5 copies from its input, and which 4:2:0 cannot be (E.2.1).
  if (vui.colourPrimaries != 0) color.primaries = narrowed(vui.colourPrimaries);
  if (vui.transferCharacteristics != 0) color.transfer = narrowed(vui.transferCharacteristics);
  if (vui.colourMatrix != 0) color.matrix = narrowed(vui.colourMatrix);
  return format;
}

Vui vui_of(const CodecConfig& own) {
  const NV_ENC_CONFIG_H264_VUI_PARAMETERS& given = own.vui;
  Vui vui{.picture_timing = own.picture_timing};
  if (given.overscanInfoPresentFlag != 0) vui.overscan_appropriate = given.overscanInfo != 0;
  if (given.videoSignalTypePresentFlag != 0) vui.video_format = narrowed(given.videoFormat);
  if (given.chromaSampleLocationFlag != 0) vui.chroma_location = narrowed(given.chromaSampleLocationTop);
  return vui;
}

/// CAVLC and the 4x4 transform alone are asked for by way of the profile that has nothing else.
Profile least_profile(const NV_ENC_CONFIG& config, const CodecConfig& own) {
  const Profile named = profile_of(config.profileGUID, own.codec);
  require(own.bit_depth == 8 || config.profileGUID != NV_ENC_HEVC_PROFILE_MAIN_GUID, NV_ENC_ERR_INVALID_PARAM,
          "the profile Main has only 8 bits");
  if (own.codec == Standard::hevc) return named;
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  if (h264.entropyCodingMode == NV_ENC_H264_ENTROPY_CODING_MODE_CAVLC) return Profile::baseline;
  return h264.adaptiveTransformMode == NV_ENC_H264_ADAPTIVE_TRANSFORM_DISABLE ? std::min(named, Profile::main)
                                                                              : named;
}

int slices_of(const CodecConfig& own, const VideoFormat& format) {
  enum { kMacroblocks, kBytes, kRows, kCount };
  require(own.slice_mode <= kCount, NV_ENC_ERR_INVALID_PARAM, "sliceMode is from 0 to 3");
  if (own.slice_mode_data == 0) return 1;
  refuse_if(own.slice_mode == kBytes, "slices of a size in bytes");
  if (own.codec == Standard::hevc) {
    refuse_if(own.slice_mode != kCount || own.slice_mode_data > 1,
              "more than one slice in a picture of HEVC");
    return 1;
  }
  const int rows = (format.height + 15) / 16;
  const int data = narrowed(own.slice_mode_data);
  if (own.slice_mode == kCount) {
    refuse_if(data > rows,
              fmt::format("more slices than rows of macroblocks, of which this size has {}", rows).c_str());
    return data;
  }
  const int unit = own.slice_mode == kRows ? 1 : (format.width + 15) / 16;
  if (data / unit >= rows) return 1;
  // Our slices share the rows out evenly, so only the last can be shorter, and only by one.
  const int each = std::max(data / unit, 1);
  const int count = (rows + each - 1) / each;
  refuse_if(data % unit != 0 || count * each - rows > 1,
            "slices but of whole rows, shared out evenly; sliceMode 3 asks for a number of those");
  return count;
}

int bound_of(const NV_ENC_QP& qps) {
  refuse_if(qps.qpIntra != qps.qpInterP || qps.qpInterB != qps.qpInterP,
            "QP limits for each picture type; give I, P and B the same");
  return narrowed(qps.qpInterP);
}

void set_cap(const NV_ENC_RC_PARAMS& rate, std::int64_t maxrate, bool holds_one_frame, Settings& settings) {
  settings.maxrate = std::min(maxrate, kMaxBitrate);
  if (settings.bitrate) settings.bitrate = std::min(*settings.bitrate, *settings.maxrate);
  settings.one_frame_buffer = holds_one_frame && rate.vbvBufferSize == 0;
  if (settings.one_frame_buffer) return;
  std::int64_t bufsize = rate.vbvBufferSize != 0 ? rate.vbvBufferSize : maxrate;
  // Our buffer starts nine tenths full. One that must start with less is made smaller, which keeps both
  // bounds.
  if (rate.vbvInitialDelay != 0) bufsize = std::min(bufsize, std::int64_t{rate.vbvInitialDelay} * 10 / 9);
  settings.bufsize = std::min(bufsize, kMaxBitrate);
}

// API 12.1 dropped the modes above 2, which differ from VBR and CBR only in their passes.
constexpr unsigned kConstantModes[] = {NV_ENC_PARAMS_RC_CBR, 0x8, 0x10};
constexpr unsigned kVariableModes[] = {NV_ENC_PARAMS_RC_VBR, 0x4, 0x20};

bool has_constant_rate(const NV_ENC_RC_PARAMS& rate) {
  return std::ranges::count(kConstantModes, unsigned{rate.rateControlMode}) != 0;
}

void set_rate(const NV_ENC_RC_PARAMS& rate, const TunedPreset& preset, const VideoFormat& format,
              Settings& settings) {
  if (settings.lossless) return;
  const unsigned mode = rate.rateControlMode;
  if (mode == NV_ENC_PARAMS_RC_CONSTQP) {
    settings.qp = narrowed(rate.constQP.qpInterP);
    settings.i_qp = narrowed(rate.constQP.qpIntra);
    settings.b_qp = narrowed(rate.constQP.qpInterB);
    return;
  }
  if (rate.enableMinQP) settings.min_qp = bound_of(rate.minQP);
  if (rate.enableMaxQP) settings.max_qp = std::min(bound_of(rate.maxQP), kMaxQp);
  const bool holds_one_frame = preset.tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
  if (has_constant_rate(rate)) {
    constexpr double kUsualBitsForAPixel = 0.1;
    const double usual =
        kUsualBitsForAPixel * format.width * format.height * format.frame_rate.num / format.frame_rate.den;
    settings.bitrate =
        rate.averageBitRate != 0 ? rate.averageBitRate : static_cast<std::int64_t>(std::max(usual, 1e5));
    return set_cap(rate, *settings.bitrate, holds_one_frame, settings);
  }
  require(std::ranges::count(kVariableModes, mode) != 0, NV_ENC_ERR_INVALID_PARAM,
          "rateControlMode names no mode");
  if (rate.targetQuality != 0 || rate.targetQualityLSB != 0) {
    settings.crf = rate.targetQuality + rate.targetQualityLSB / 256.0;
  } else if (rate.averageBitRate != 0) {
    settings.bitrate = std::min<std::int64_t>(rate.averageBitRate, kMaxBitrate);
  }
  if (rate.maxBitRate != 0) set_cap(rate, rate.maxBitRate, false, settings);
}

/// Every I-frame of ours is an IDR picture.
int idr_period_of(const Request& request, const CodecConfig& own) {
  const NV_ENC_CONFIG& config = *request.config;
  if (request.init.enablePTD == 0) return kEndless;
  if (config.frameIntervalP == 0) return 1;
  const auto period = [](std::uint32_t frames) { return frames == 0 ? kEndless : narrowed(frames); };
  return std::min(period(config.gopLength), period(own.idr_period));
}

void set_b_frames(const NV_ENC_CONFIG& config, const CodecConfig& own, Settings& settings) {
  if (config.frameIntervalP <= 1 || settings.profile == Profile::baseline || own.dpb_frames == 1 ||
      config.profileGUID == NV_ENC_H264_PROFILE_CONSTRAINED_HIGH_GUID)
    return;
  refuse_if(config.frameIntervalP > kMostBFrames + 1, "more than 15 B-frames in a row");
  refuse_if(own.b_references == NV_ENC_BFRAME_REF_MODE_EACH, "mode in which each B-frame is a reference");
  if (own.codec == Standard::h264) {
    const auto direct = config.encodeCodecConfig.h264Config.bdirectMode;
    refuse_if(direct == NV_ENC_H264_BDIRECT_MODE_DISABLE || direct == NV_ENC_H264_BDIRECT_MODE_TEMPORAL,
              "other direct mode than spatial");
  }
  settings.bframes = config.frameIntervalP - 1;
  if (!own.hierarchical_b) settings.b_layers = own.b_references == NV_ENC_BFRAME_REF_MODE_MIDDLE ? 2 : 1;
  if (own.dpb_frames != 0) settings.b_layers = std::min(settings.b_layers, narrowed(own.dpb_frames) - 1);
}

/// The caller has sized its buffers for the B-frames and the look-ahead that it names, and for no more.
void set_delay(const Request& request, const CodecConfig& own, Settings& settings) {
  const NV_ENC_RC_PARAMS& rate = request.config->rcParams;
  settings.bframes = settings.look_ahead = 0;
  if (!rate.zeroReorderDelay && !settings.intra_refresh && request.init.enablePTD != 0 && settings.gop > 1) {
    set_b_frames(*request.config, own, settings);
    if (rate.enableLookahead) settings.look_ahead = std::min<int>(rate.lookaheadDepth, kMaxLookAhead);
  }
  // As in NVENC, the pattern of picture types is fixed unless there is a look-ahead.
  settings.scene_cuts = *settings.look_ahead > 0 && !rate.disableIadapt;
  settings.b_adapt = *settings.look_ahead > 0 && !rate.disableBadapt;
  settings.low_latency = settings.bframes == 0 && settings.look_ahead == 0;
}

void set_references(const CodecConfig& own, Settings& settings) {
  const int dpb = std::min(narrowed(own.dpb_frames), kMaxRecoveryFrames + 1);
  for (const int most :
       {dpb, narrowed(own.list0_references), *settings.bframes > 0 ? narrowed(own.list1_references) : 0}) {
    if (most != 0) settings.references = std::min(most, settings.references.value_or(kMaxRecoveryFrames + 1));
  }
  if (settings.low_latency && dpb != 0) settings.recovery_frames = dpb - 1;
}

Settings settings_of(const Request& request, const CodecConfig& own, const TunedPreset& preset,
                     const VideoFormat& format) {
  const NV_ENC_CONFIG& config = *request.config;
  Settings settings{.preset = preset.preset(),
                    .profile = least_profile(config, own),
                    .tune = config.rcParams.enableAQ ? Tune::visual : Tune::psnr,
                    .gop = idr_period_of(request, own),
                    .slices = slices_of(own, format),
                    .vui = vui_of(own),
                    .codec = own.codec,
                    .lossless = preset.tuning == NV_ENC_TUNING_INFO_LOSSLESS};
  if (own.level != 0) settings.level = own.level;
  if (own.refresh_period != 0) {
    settings.intra_refresh = true;
    settings.gop = narrowed(own.refresh_period);
    if (own.refresh_frames != 0) settings.refresh_frames = narrowed(own.refresh_frames);
  }
  set_rate(config.rcParams, preset, format, settings);
  set_delay(request, own, settings);
  set_references(own, settings);
  constexpr int kLiveFrames = 4;  // A live caller has no more in flight, and this saves most of the memory.
  if (settings.low_latency && preset.is_live()) settings.frames_held = kLiveFrames;
  return settings;
}

/// The most bits of a timing message's NAL unit, escapes included.
int timing_bits(const CodecConfig& own) {
  return 8 * (9 + (own.buffering_periods ? 17 : 0) + (own.time_codes ? 10 : 0));
}

/// Takes the room for timing messages out of the VBV of `settings`.
Packaging packaging_of(const Request& request, const CodecConfig& own, const VideoFormat& format,
                       Settings& settings) {
  using enum Packaging::ParameterSets;
  const unsigned bframes = settings.gop > 2 ? *settings.bframes : 0;
  Packaging packaging{.codec = own.codec,
                      .parameter_sets = own.disables_parameter_sets  ? never
                                        : own.repeats_parameter_sets ? always
                                                                     : once,
                      .delimiter = own.delimiters,
                      .slice_offsets = request.init.reportSliceOffsets != 0,
                      .timing = settings.vui.picture_timing,
                      .hrd = own.buffering_periods,
                      .reordering = std::min(static_cast<int>(std::bit_width(bframes)), settings.b_layers)};
  std::optional<Cap> cap = cap_of(settings, format);
  refuse_if(packaging.hrd && !cap, "buffering periods without CBR or a maxBitRate");
  if (!cap) return packaging;
  const bool is_constant = has_constant_rate(request.config->rcParams);
  packaging.filler = is_constant && own.filler;
  if (packaging.hrd) {
    constexpr int kLongestDelay = 180;  // In seconds. The 24 bits of a delay hold no more.
    cap->maxrate -= cap->maxrate % 64;
    cap->bufsize = std::min(cap->bufsize - cap->bufsize % 16, kLongestDelay * cap->maxrate);
    settings.vui.hrd = cap;
    settings.vui.hrd_cbr = packaging.filler;
  }
  const double fps = 1.0 * format.frame_rate.num / format.frame_rate.den;
  packaging.cap = *cap;
  packaging.inflow = static_cast<double>(cap->maxrate) / fps;
  if (!packaging.timing) return packaging;

  constexpr std::int64_t kLeastBits = 1000;
  // Filler data that is rounded up leaves the buffer a little short of full.
  const int rounding_bits = packaging.filler ? 8 * packaging.empty_filler_bytes() : 0;
  const int frame_bits = timing_bits(own) + (settings.one_frame_buffer ? rounding_bits : 0);
  settings.maxrate = std::max(cap->maxrate - static_cast<std::int64_t>(frame_bits * fps + 1), kLeastBits);
  if (settings.bitrate) settings.bitrate = std::min(*settings.bitrate, *settings.maxrate);
  if (settings.bufsize)
    settings.bufsize = std::max(cap->bufsize - 2 * timing_bits(own) - rounding_bits, kLeastBits);
  return packaging;
}

template <class T>
bool have_same_bytes(const T& a, const T& b) {
  return std::ranges::equal(std::as_bytes(std::span(&a, 1)), std::as_bytes(std::span(&b, 1)));
}

}  // namespace

Configuration configuration_of(Request request, int gpu) {
  const NV_ENC_INITIALIZE_PARAMS& init = request.init;
  const Standard codec = codec_of(init.encodeGUID);
  const TunedPreset preset = preset_of(init.presetGUID, init.tuningInfo, codec);
  if (!request.config) request.config = preset_config(preset, codec);
  refuse_other_modes(request);
  refuse_other_tools(*request.config, codec);

  const CodecConfig own = codec_config_of(*request.config, codec);
  const VideoFormat format = format_of(init, own);
  try {
    validate(format);
  } catch (const Error& error) {
    throw Refusal(NV_ENC_ERR_INVALID_PARAM, error.what());
  }
  Settings settings = settings_of(request, own, preset, format);
  settings.gpu = gpu;
  validate(settings);
  const Packaging packaging = packaging_of(request, own, format, settings);
  return {request, format, settings, packaging, idr_period_of(request, own), own};
}

/// An HRD's rate stands in the SPS, so it cannot change.
bool differ_only_in_rates(const Configuration& before, const Configuration& after) {
  const auto kind = [](const Settings& settings) {
    return std::tuple(settings.bitrate.has_value(), settings.maxrate.has_value(), settings.one_frame_buffer);
  };
  if (before.packaging.hrd)
    return have_same_bytes(before.config(), after.config()) &&
           have_same_bytes(before.request.init, after.request.init);
  NV_ENC_CONFIG config = after.config();
  using Rate = NV_ENC_RC_PARAMS;
  for (const auto member :
       {&Rate::averageBitRate, &Rate::maxBitRate, &Rate::vbvBufferSize, &Rate::vbvInitialDelay})
    config.rcParams.*member = before.config().rcParams.*member;
  config.version = before.config().version;
  return kind(before.settings) == kind(after.settings) && have_same_bytes(config, before.config()) &&
         have_same_bytes(before.request.init, after.request.init);
}

}  // namespace vpipe::nvenc
