#include "bindings/nvenc/api/capabilities.hpp"

#include <algorithm>

namespace vpipe::nvenc {
namespace {

const std::array kCodecs{NV_ENC_CODEC_H264_GUID, NV_ENC_CODEC_HEVC_GUID};  // In the order of `Standard`.

// The last is only for HEVC.
constexpr std::array kInputFormats{NV_ENC_BUFFER_FORMAT_NV12, NV_ENC_BUFFER_FORMAT_YV12,
                                   NV_ENC_BUFFER_FORMAT_IYUV, NV_ENC_BUFFER_FORMAT_ARGB,
                                   NV_ENC_BUFFER_FORMAT_ABGR, NV_ENC_BUFFER_FORMAT_YUV420_10BIT};

const std::array kHevcProfiles{NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID, NV_ENC_HEVC_PROFILE_MAIN_GUID,
                               NV_ENC_HEVC_PROFILE_MAIN10_GUID};
const std::array kH264Profiles{NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID,
                               NV_ENC_H264_PROFILE_BASELINE_GUID,
                               NV_ENC_H264_PROFILE_MAIN_GUID,
                               NV_ENC_H264_PROFILE_HIGH_GUID,
                               NV_ENC_H264_PROFILE_PROGRESSIVE_HIGH_GUID,
                               NV_ENC_H264_PROFILE_CONSTRAINED_HIGH_GUID};

// Newer headers do not name the legacy presets, which GStreamer 1.22 asks for.
const std::array kPresetGuids{
    NV_ENC_PRESET_P1_GUID,
    NV_ENC_PRESET_P2_GUID,
    NV_ENC_PRESET_P3_GUID,
    NV_ENC_PRESET_P4_GUID,
    NV_ENC_PRESET_P5_GUID,
    NV_ENC_PRESET_P6_GUID,
    NV_ENC_PRESET_P7_GUID,
    GUID{0xb2dfb705, 0x4ebd, 0x4c49, {0x9b, 0x5f, 0x24, 0xa7, 0x77, 0xd3, 0xe5, 0x87}},  // DEFAULT
    GUID{0x60e4c59f, 0xe846, 0x4484, {0xa5, 0x6d, 0xcd, 0x45, 0xbe, 0x9f, 0xdd, 0xf6}},  // HP
    GUID{0x34dba71d, 0xa77b, 0x4b8f, {0x9c, 0x3e, 0xb6, 0xd5, 0xda, 0x24, 0xc0, 0x12}},  // HQ
    GUID{0x82e3e450, 0xbdbb, 0x4e40, {0x98, 0x9c, 0x82, 0xa9, 0x0d, 0xf9, 0xef, 0x32}},  // BD
    GUID{
        0x49df21c5, 0x6dfa, 0x4feb, {0x97, 0x87, 0x6a, 0xcc, 0x9e, 0xff, 0xb7, 0x26}},  // LOW_LATENCY_DEFAULT
    GUID{0xc5f733b9, 0xea97, 0x4cf9, {0xbe, 0xc2, 0xbf, 0x78, 0xa7, 0x4f, 0xd1, 0x05}},  // LOW_LATENCY_HQ
    GUID{0x67082a44, 0x4bad, 0x48fa, {0x98, 0xea, 0x93, 0x05, 0x6d, 0x15, 0x0a, 0x58}},  // LOW_LATENCY_HP
};

constexpr std::array kLegacyPresets{TunedPreset{4, NV_ENC_TUNING_INFO_HIGH_QUALITY, true},
                                    TunedPreset{2, NV_ENC_TUNING_INFO_HIGH_QUALITY, true},
                                    TunedPreset{5, NV_ENC_TUNING_INFO_HIGH_QUALITY, true},
                                    TunedPreset{5, NV_ENC_TUNING_INFO_HIGH_QUALITY, true},
                                    TunedPreset{3, NV_ENC_TUNING_INFO_LOW_LATENCY, true},
                                    TunedPreset{4, NV_ENC_TUNING_INFO_LOW_LATENCY, true},
                                    TunedPreset{1, NV_ENC_TUNING_INFO_LOW_LATENCY, true}};

constexpr int kUltraHighQuality = 5;  // This tuning came with API 12.2.
constexpr int kCapabilities = 128;    // Each API adds a few, and we have none of those after 11.1.

/// Returns the size of `guids` if it is none of them.
std::size_t index_of(const GUID& guid, std::span<const GUID> guids) {
  return std::ranges::find_if(guids, [&](const GUID& known) { return known == guid; }) - guids.begin();
}

/// `Config` is either codec's, and `vui` is its member.
template <class Config>
void set_usual_members(Config& config, NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui) {
  config.repeatSPSPPS = 1;
  config.chromaFormatIDC = 1;
  config.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_MIDDLE;
  // From API 12.0 on, these members are enumerations.
  const Color unspecified;
  vui.videoFormat = static_cast<decltype(vui.videoFormat)>(Vui().video_format);
  vui.colourPrimaries = static_cast<decltype(vui.colourPrimaries)>(unspecified.primaries);
  vui.transferCharacteristics = static_cast<decltype(vui.transferCharacteristics)>(unspecified.transfer);
  vui.colourMatrix = static_cast<decltype(vui.colourMatrix)>(unspecified.matrix);
}

}  // namespace

std::span<const GUID> codec_guids() {
  return kCodecs;
}

Standard codec_of(const GUID& guid) {
  refuse_if(index_of(guid, kCodecs) == kCodecs.size(), "other codecs than H.264 and HEVC");
  return static_cast<Standard>(index_of(guid, kCodecs));
}

std::span<const NV_ENC_BUFFER_FORMAT> input_formats(Standard codec) {
  return std::span(kInputFormats).first(kInputFormats.size() - (codec == Standard::hevc ? 0 : 1));
}

std::span<const GUID> profile_guids(Standard codec) {
  if (codec == Standard::hevc) return kHevcProfiles;
  return kH264Profiles;
}

Profile profile_of(const GUID& guid, Standard codec) {
  refuse_if(guid != GUID{} && index_of(guid, profile_guids(codec)) == profile_guids(codec).size(),
            codec == Standard::hevc ? "other profiles of HEVC than Main and Main 10 here"
                                    : "other profiles than Baseline, Main and High");
  if (guid == NV_ENC_H264_PROFILE_BASELINE_GUID) return Profile::baseline;
  return guid == NV_ENC_H264_PROFILE_MAIN_GUID ? Profile::main : Profile::high;
}

int capability(int which, Standard codec) {
  const bool is_hevc = codec == Standard::hevc;
  require(which >= 0 && which < kCapabilities, NV_ENC_ERR_INVALID_PARAM, "capsToQuery names no capability");
  constexpr int kLongestSide = 16880;  // These three are the limits of level 6.2.
  constexpr int kMostMacroblocks = 139'264;
  constexpr int kMostMacroblocksASecond = 16'711'680;
  switch (which) {
    case NV_ENC_CAPS_NUM_MAX_BFRAMES:
      return kMostBFrames;
    case NV_ENC_CAPS_SUPPORTED_RATECONTROL_MODES:
      return NV_ENC_PARAMS_RC_VBR | NV_ENC_PARAMS_RC_CBR;
    case NV_ENC_CAPS_LEVEL_MIN:
      return is_hevc ? NV_ENC_LEVEL_HEVC_1 : NV_ENC_LEVEL_H264_1;
    case NV_ENC_CAPS_LEVEL_MAX:
      return is_hevc ? NV_ENC_LEVEL_HEVC_62 : NV_ENC_LEVEL_H264_62;
    case NV_ENC_CAPS_WIDTH_MIN:
    case NV_ENC_CAPS_HEIGHT_MIN:
      return 2;
    case NV_ENC_CAPS_WIDTH_MAX:
    case NV_ENC_CAPS_HEIGHT_MAX:
      return kLongestSide;
    case NV_ENC_CAPS_MB_NUM_MAX:
      return kMostMacroblocks;
    case NV_ENC_CAPS_MB_PER_SEC_MAX:
      return kMostMacroblocksASecond;
    case NV_ENC_CAPS_DYNAMIC_QUERY_ENCODER_CAPACITY:
      return 100;
    case NV_ENC_CAPS_SUPPORT_WEIGHTED_PREDICTION:
      return 1;
    case NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE:
      return NV_ENC_BFRAME_REF_MODE_MIDDLE;
    case NV_ENC_CAPS_SUPPORT_BDIRECT_MODE:
    case NV_ENC_CAPS_SUPPORT_ADAPTIVE_TRANSFORM:
    case NV_ENC_CAPS_SUPPORT_HIERARCHICAL_BFRAMES:
    case NV_ENC_CAPS_SUPPORT_INTRA_REFRESH:
    case NV_ENC_CAPS_SUPPORT_EMPHASIS_LEVEL_MAP:
    case NV_ENC_CAPS_SINGLE_SLICE_INTRA_REFRESH:
      return is_hevc ? 0 : 1;
    case NV_ENC_CAPS_SUPPORT_10BIT_ENCODE:
    case NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE:
    case NV_ENC_CAPS_SUPPORT_SAO:
      return is_hevc ? 1 : 0;
    case NV_ENC_CAPS_SUPPORT_QPELMV:
    case NV_ENC_CAPS_SUPPORT_CABAC:
    case NV_ENC_CAPS_SUPPORT_DYN_RES_CHANGE:
    case NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE:
    case NV_ENC_CAPS_SUPPORT_DYN_FORCE_CONSTQP:
    case NV_ENC_CAPS_SUPPORT_DYN_RCMODE_CHANGE:
    case NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE:
    case NV_ENC_CAPS_SUPPORT_REF_PIC_INVALIDATION:
    case NV_ENC_CAPS_SUPPORT_LOOKAHEAD:
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ:
    case NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES:
    case NV_ENC_CAPS_NUM_ENCODER_ENGINES:
      return 1;
    default:
      return 0;
  }
}

std::span<const GUID> preset_guids() {
  return kPresetGuids;
}

TunedPreset preset_of(const GUID& guid, NV_ENC_TUNING_INFO tuning, Standard codec) {
  refuse_if(tuning == NV_ENC_TUNING_INFO_LOSSLESS && codec == Standard::h264, "lossless H.264");
  require(static_cast<unsigned>(tuning) <= kUltraHighQuality, NV_ENC_ERR_INVALID_PARAM,
          "tuningInfo names no tuning");
  if (guid == GUID{}) return {4, tuning};
  const std::size_t index = index_of(guid, kPresetGuids);
  refuse_if(index == kPresetGuids.size(), "lossless presets, and no others than NVENC's own");
  if (index >= kNvencPresets.size()) return kLegacyPresets.at(index - kNvencPresets.size());
  return {static_cast<int>(index) + 1, tuning};
}

/// Programs count on the delay that NVENC's presets have. So none has a look-ahead, and only P3 to P7
/// reorder.
NV_ENC_CONFIG preset_config(const TunedPreset& preset, Standard codec) {
  constexpr int kPresetBFrames = 3;
  const bool reorders = preset.number >= 3 && !preset.is_live() && !preset.is_legacy;
  NV_ENC_CONFIG config{};
  config.profileGUID = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
  config.gopLength = preset.is_live() ? NVENC_INFINITE_GOPLENGTH : Settings().gop;
  config.frameIntervalP = reorders ? kPresetBFrames + 1 : 1;
  config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
  config.mvPrecision = NV_ENC_MV_PRECISION_QUARTER_PEL;
  config.rcParams.rateControlMode = NV_ENC_PARAMS_RC_VBR;
  config.rcParams.constQP = {.qpInterP = kDefaultQp, .qpInterB = kDefaultQp + 5, .qpIntra = kDefaultQp - 3};

  NV_ENC_CODEC_CONFIG& own = config.encodeCodecConfig;
  codec == Standard::hevc ? set_usual_members(own.hevcConfig, own.hevcConfig.hevcVUIParameters)
                          : set_usual_members(own.h264Config, own.h264Config.h264VUIParameters);
  return config;
}

}  // namespace vpipe::nvenc
