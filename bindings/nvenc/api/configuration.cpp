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

void refuse_other_tools(const NV_ENC_CONFIG& config) {
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  const NV_ENC_RC_PARAMS& rate = config.rcParams;
  refuse_if(config.frameFieldMode > NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME, "interlaced coding");
  refuse_if(config.monoChromeEncoding != 0, "monochrome coding");
  refuse_if(h264.chromaFormatIDC > 1 || h264.separateColourPlaneFlag != 0, "4:2:2 or 4:4:4 coding");
  refuse_if(bit_depth_of(h264) > 8, "10-bit H.264");
  refuse_if(h264.qpPrimeYZeroTransformBypassFlag, "lossless H.264");
  refuse_if(h264.enableTemporalSVC || h264.hierarchicalPFrames, "temporal layers of P-frames");
  refuse_if(h264.enableStereoMVC, "multiview coding");
  refuse_if(h264.outputFramePackingSEI, "frame packing option; pass that SEI message with each picture");
  refuse_if(h264.enableLTR, "long-term references");
  refuse_if(h264.enableConstrainedEncoding, "constrained encoding");
  refuse_if(h264.useConstrainedIntraPred, "constrained intra prediction");
  refuse_if(h264.disableDeblockingFilterIDC != 0, "way to turn deblocking off");
  refuse_if(h264.spsId != 0 || h264.ppsId != 0, "other IDs for parameter sets than 0");
  refuse_if(h264.fmoMode == NV_ENC_H264_FMO_ENABLE, "flexible macroblock ordering");
  refuse_if(rate.cbQPIndexOffset != 0 || rate.crQPIndexOffset != 0, "choice of chroma QP offsets");
  refuse_if(rate.qpMapMode > NV_ENC_QP_MAP_DELTA, "absolute QP maps");
  refuse_if(wants_external_look_ahead(rate), "external look-ahead");
}

Rational frame_rate_of(const NV_ENC_INITIALIZE_PARAMS& init, const Tick& tick) {
  const Rational ticked = reduced(tick.time_scale, std::uint64_t{2} * tick.num_units);
  const bool has_tick = ticked.num != 0 && ticked.den != 0;
  if (init.frameRateNum == 0 || init.frameRateDen == 0) return has_tick ? ticked : Rational{30, 1};
  const Rational rate = reduced(init.frameRateNum, init.frameRateDen);
  refuse_if(has_tick && (ticked.num != rate.num || ticked.den != rate.den),
            "other timing in the VUI than two ticks for each frame");
  return rate;
}

VideoFormat format_of(const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui) {
  VideoFormat format{narrowed(init.encodeWidth), narrowed(init.encodeHeight),
                     frame_rate_of(init, tick_of(vui))};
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

Vui vui_of(const NV_ENC_CONFIG_H264& h264) {
  const NV_ENC_CONFIG_H264_VUI_PARAMETERS& given = h264.h264VUIParameters;
  Vui vui{.picture_timing =
              h264.outputPictureTimingSEI || h264.outputBufferingPeriodSEI || wants_time_codes(h264)};
  if (given.overscanInfoPresentFlag != 0) vui.overscan_appropriate = given.overscanInfo != 0;
  if (given.videoSignalTypePresentFlag != 0) vui.video_format = narrowed(given.videoFormat);
  if (given.chromaSampleLocationFlag != 0) vui.chroma_location = narrowed(given.chromaSampleLocationTop);
  return vui;
}

/// CAVLC and the 4x4 transform alone are asked for by way of the profile that has nothing else.
Profile least_profile(const NV_ENC_CONFIG& config) {
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  const Profile named = profile_of(config.profileGUID);
  if (h264.entropyCodingMode == NV_ENC_H264_ENTROPY_CODING_MODE_CAVLC) return Profile::baseline;
  return h264.adaptiveTransformMode == NV_ENC_H264_ADAPTIVE_TRANSFORM_DISABLE ? std::min(named, Profile::main)
                                                                              : named;
}

int slices_of(const NV_ENC_CONFIG_H264& h264, const VideoFormat& format) {
  enum { kMacroblocks, kBytes, kRows, kCount };
  require(h264.sliceMode <= kCount, NV_ENC_ERR_INVALID_PARAM, "sliceMode is from 0 to 3");
  if (h264.sliceModeData == 0) return 1;
  refuse_if(h264.sliceMode == kBytes, "slices of a size in bytes");
  const int rows = (format.height + 15) / 16;
  const int data = narrowed(h264.sliceModeData);
  if (h264.sliceMode == kCount) {
    refuse_if(data > rows,
              fmt::format("more slices than rows of macroblocks, of which this size has {}", rows).c_str());
    return data;
  }
  const int unit = h264.sliceMode == kRows ? 1 : (format.width + 15) / 16;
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
int idr_period_of(const Request& request) {
  const NV_ENC_CONFIG& config = *request.config;
  if (request.init.enablePTD == 0) return kEndless;
  if (config.frameIntervalP == 0) return 1;
  const auto period = [](std::uint32_t frames) { return frames == 0 ? kEndless : narrowed(frames); };
  return std::min(period(config.gopLength), period(config.encodeCodecConfig.h264Config.idrPeriod));
}

void set_b_frames(const NV_ENC_CONFIG& config, Settings& settings) {
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  if (config.frameIntervalP <= 1 || settings.profile == Profile::baseline || h264.maxNumRefFrames == 1 ||
      config.profileGUID == NV_ENC_H264_PROFILE_CONSTRAINED_HIGH_GUID)
    return;
  refuse_if(config.frameIntervalP > kMostBFrames + 1, "more than 15 B-frames in a row");
  refuse_if(h264.useBFramesAsRef == NV_ENC_BFRAME_REF_MODE_EACH, "mode in which each B-frame is a reference");
  refuse_if(h264.bdirectMode == NV_ENC_H264_BDIRECT_MODE_DISABLE ||
                h264.bdirectMode == NV_ENC_H264_BDIRECT_MODE_TEMPORAL,
            "other direct mode than spatial");
  settings.bframes = config.frameIntervalP - 1;
  if (!h264.hierarchicalBFrames)
    settings.b_layers = h264.useBFramesAsRef == NV_ENC_BFRAME_REF_MODE_MIDDLE ? 2 : 1;
  if (h264.maxNumRefFrames != 0)
    settings.b_layers = std::min(settings.b_layers, narrowed(h264.maxNumRefFrames) - 1);
}

/// The caller has sized its buffers for the B-frames and the look-ahead that it names, and for no more.
void set_delay(const Request& request, Settings& settings) {
  const NV_ENC_RC_PARAMS& rate = request.config->rcParams;
  settings.bframes = settings.look_ahead = 0;
  if (!rate.zeroReorderDelay && !settings.intra_refresh && request.init.enablePTD != 0 && settings.gop > 1) {
    set_b_frames(*request.config, settings);
    if (rate.enableLookahead) settings.look_ahead = std::min<int>(rate.lookaheadDepth, kMaxLookAhead);
  }
  // As in NVENC, the pattern of picture types is fixed unless there is a look-ahead.
  settings.scene_cuts = *settings.look_ahead > 0 && !rate.disableIadapt;
  settings.b_adapt = *settings.look_ahead > 0 && !rate.disableBadapt;
  settings.low_latency = settings.bframes == 0 && settings.look_ahead == 0;
}

void set_references(const NV_ENC_CONFIG_H264& h264, Settings& settings) {
  const int dpb = std::min(narrowed(h264.maxNumRefFrames), kMaxRecoveryFrames + 1);
  for (const int most : {dpb, narrowed(h264.numRefL0), *settings.bframes > 0 ? narrowed(h264.numRefL1) : 0}) {
    if (most != 0) settings.references = std::min(most, settings.references.value_or(kMaxRecoveryFrames + 1));
  }
  if (settings.low_latency && dpb != 0) settings.recovery_frames = dpb - 1;
}

Settings settings_of(const Request& request, const TunedPreset& preset, const VideoFormat& format) {
  const NV_ENC_CONFIG& config = *request.config;
  const NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  Settings settings{.preset = preset.preset(),
                    .profile = least_profile(config),
                    .tune = config.rcParams.enableAQ ? Tune::visual : Tune::psnr,
                    .gop = idr_period_of(request),
                    .slices = slices_of(h264, format),
                    .vui = vui_of(h264)};
  // Level 1b allows all that level 1 does.
  if (h264.level != 0) settings.level = h264.level == NV_ENC_LEVEL_H264_1b ? 10 : narrowed(h264.level);
  if (h264.enableIntraRefresh && h264.intraRefreshPeriod != 0) {
    settings.intra_refresh = true;
    settings.gop = narrowed(h264.intraRefreshPeriod);
    if (h264.intraRefreshCnt != 0) settings.refresh_frames = narrowed(h264.intraRefreshCnt);
  }
  set_rate(config.rcParams, preset, format, settings);
  set_delay(request, settings);
  set_references(h264, settings);
  constexpr int kLiveFrames = 4;  // A live caller has no more in flight, and this saves most of the memory.
  if (settings.low_latency && preset.is_live()) settings.frames_held = kLiveFrames;
  return settings;
}

/// The most bits of a timing message's NAL unit, escapes included.
int timing_bits(const NV_ENC_CONFIG_H264& h264) {
  return 8 * (9 + (h264.outputBufferingPeriodSEI ? 17 : 0) + (wants_time_codes(h264) ? 10 : 0));
}

/// Takes the room for timing messages out of the VBV of `settings`.
Packaging packaging_of(const Request& request, const VideoFormat& format, Settings& settings) {
  using enum Packaging::ParameterSets;
  const NV_ENC_CONFIG_H264& h264 = request.config->encodeCodecConfig.h264Config;
  const unsigned bframes = settings.gop > 2 ? *settings.bframes : 0;
  Packaging packaging{.parameter_sets = h264.disableSPSPPS  ? never
                                        : h264.repeatSPSPPS ? always
                                                            : once,
                      .delimiter = h264.outputAUD != 0,
                      .slice_offsets = request.init.reportSliceOffsets != 0,
                      .timing = settings.vui.picture_timing,
                      .hrd = h264.outputBufferingPeriodSEI != 0,
                      .reordering = std::min(static_cast<int>(std::bit_width(bframes)), settings.b_layers)};
  std::optional<Cap> cap = cap_of(settings, format);
  refuse_if(packaging.hrd && !cap, "buffering periods without CBR or a maxBitRate");
  if (!cap) return packaging;
  const bool is_constant = has_constant_rate(request.config->rcParams);
  // Before NVENC had a switch for filler data, buffering periods were that switch.
  packaging.filler = is_constant && (h264.enableFillerDataInsertion || packaging.hrd);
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
  const int rounding_bits = packaging.filler ? 8 * Packaging::kEmptyFillerBytes : 0;
  const int frame_bits = timing_bits(h264) + (settings.one_frame_buffer ? rounding_bits : 0);
  settings.maxrate = std::max(cap->maxrate - static_cast<std::int64_t>(frame_bits * fps + 1), kLeastBits);
  if (settings.bitrate) settings.bitrate = std::min(*settings.bitrate, *settings.maxrate);
  if (settings.bufsize)
    settings.bufsize = std::max(cap->bufsize - 2 * timing_bits(h264) - rounding_bits, kLeastBits);
  return packaging;
}

template <class T>
bool have_same_bytes(const T& a, const T& b) {
  return std::ranges::equal(std::as_bytes(std::span(&a, 1)), std::as_bytes(std::span(&b, 1)));
}

}  // namespace

Configuration configuration_of(Request request, int gpu) {
  const NV_ENC_INITIALIZE_PARAMS& init = request.init;
  require_h264(init.encodeGUID);
  const TunedPreset preset = preset_of(init.presetGUID, init.tuningInfo);
  if (!request.config) request.config = preset_config(preset);
  refuse_other_modes(request);
  refuse_other_tools(*request.config);

  const NV_ENC_CONFIG_H264& h264 = request.config->encodeCodecConfig.h264Config;
  const VideoFormat format = format_of(init, h264.h264VUIParameters);
  try {
    validate(format);
  } catch (const Error& error) {
    throw Refusal(NV_ENC_ERR_INVALID_PARAM, error.what());
  }
  Settings settings = settings_of(request, preset, format);
  settings.gpu = gpu;
  validate(settings);
  const Packaging packaging = packaging_of(request, format, settings);
  return {request, format, settings, packaging, idr_period_of(request), wants_time_codes(h264)};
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
