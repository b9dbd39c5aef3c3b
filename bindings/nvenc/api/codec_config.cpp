#include "bindings/nvenc/api/codec_config.hpp"

#include <algorithm>

#include "bindings/nvenc/api/versions.hpp"

namespace vpipe::nvenc {
namespace {

/// `Config` is either codec's. These are the members that both spell alike.
template <class Config>
CodecConfig common_part(const Config& config, Standard codec) {
  refuse_if(config.chromaFormatIDC > 1, "4:2:2 or 4:4:4 coding");
  refuse_if(config.enableLTR, "long-term references");
  refuse_if(config.enableConstrainedEncoding, "constrained encoding");
  refuse_if(config.useConstrainedIntraPred, "constrained intra prediction");
  refuse_if(config.spsId != 0 || config.ppsId != 0, "other IDs for parameter sets than 0");
  return {.codec = codec,
          .idr_period = config.idrPeriod,
          .list0_references = config.numRefL0,
          .list1_references = config.numRefL1,
          .b_references = config.useBFramesAsRef,
          .slice_mode = config.sliceMode,
          .slice_mode_data = config.sliceModeData,
          .refresh_period = config.enableIntraRefresh ? config.intraRefreshPeriod : 0,
          .refresh_frames = config.intraRefreshCnt,
          .disables_parameter_sets = config.disableSPSPPS != 0,
          .repeats_parameter_sets = config.repeatSPSPPS != 0,
          .delimiters = config.outputAUD != 0,
          // Before NVENC had a switch for filler data, buffering periods were that switch.
          .filler = config.enableFillerDataInsertion || config.outputBufferingPeriodSEI};
}

CodecConfig from_h264(const NV_ENC_CONFIG_H264& h264) {
  refuse_if(h264.separateColourPlaneFlag != 0, "4:2:2 or 4:4:4 coding");
  refuse_if(bit_depth_of(h264) > 8, "10-bit H.264");
  refuse_if(h264.qpPrimeYZeroTransformBypassFlag, "lossless H.264");
  refuse_if(h264.enableTemporalSVC || h264.hierarchicalPFrames, "temporal layers of P-frames");
  refuse_if(h264.enableStereoMVC, "multiview coding");
  refuse_if(h264.outputFramePackingSEI, "frame packing option; pass that SEI message with each picture");
  refuse_if(h264.disableDeblockingFilterIDC != 0, "way to turn deblocking off");
  refuse_if(h264.fmoMode == NV_ENC_H264_FMO_ENABLE, "flexible macroblock ordering");
  CodecConfig config = common_part(h264, Standard::h264);
  // Level 1b allows all that level 1 does.
  config.level = h264.level == NV_ENC_LEVEL_H264_1b
                     ? 10
                     : static_cast<int>(std::min<std::uint32_t>(h264.level, INT32_MAX));
  config.vui = h264.h264VUIParameters;
  config.dpb_frames = h264.maxNumRefFrames;
  config.hierarchical_b = h264.hierarchicalBFrames != 0;
  config.time_codes = wants_time_codes(h264);
  config.buffering_periods = h264.outputBufferingPeriodSEI != 0;
  config.picture_timing = h264.outputPictureTimingSEI || config.buffering_periods || config.time_codes;
  return config;
}

/// FFmpeg asks for timing messages whatever it is to encode, so HEVC goes without them rather than refuse.
CodecConfig from_hevc(const NV_ENC_CONFIG_HEVC& hevc) {
  const NewerHevcConfig newer = newer_members_of(hevc);
  refuse_if(hevc.vpsId != 0, "other IDs for parameter sets than 0");
  refuse_if(hevc.enableAlphaLayerEncoding, "alpha layer");
  refuse_if(hevc.enableIntraRefresh && hevc.intraRefreshPeriod != 0, "intra refresh in HEVC");
  refuse_if(hevc.maxTemporalLayersMinus1 != 0 || newer.temporal_layers, "temporal layers of P-frames");
  refuse_if(newer.multiview, "multiview coding");
  refuse_if(newer.time_codes, "time code option in HEVC; pass that SEI message with each picture");
  refuse_if(newer.disables_deblocking, "way to turn deblocking off");
  refuse_if(newer.bit_depth != 8 && newer.bit_depth != 10, "other depths of HEVC than 8 and 10 bits here");
  require(hevc.level % 3 == 0, NV_ENC_ERR_INVALID_PARAM, "level names no level of HEVC");
  CodecConfig config = common_part(hevc, Standard::hevc);
  config.level = static_cast<int>(hevc.level / 3);
  config.bit_depth = newer.bit_depth;
  config.vui = hevc.hevcVUIParameters;
  config.dpb_frames = hevc.maxNumRefFramesInDPB;
  // The map has a value for each of NVENC's CTBs, which are of 32 unless the caller names another size.
  config.qp_map_block = hevc.maxCUSize == NV_ENC_HEVC_CUSIZE_16x16   ? 16
                        : hevc.maxCUSize == NV_ENC_HEVC_CUSIZE_64x64 ? 64
                                                                     : 32;
  return config;
}

}  // namespace

CodecConfig codec_config_of(const NV_ENC_CONFIG& config, Standard codec) {
  return codec == Standard::hevc ? from_hevc(config.encodeCodecConfig.hevcConfig)
                                 : from_h264(config.encodeCodecConfig.h264Config);
}

}  // namespace vpipe::nvenc
