#include "bindings/nvenc/api/directions.hpp"

#include <algorithm>

namespace vpipe::nvenc {
namespace {

void refuse_other_directions(const NV_ENC_PIC_PARAMS& picture, const NV_ENC_CONFIG_H264& config) {
  constexpr unsigned kKnownFlags =
      NV_ENC_PIC_FLAG_FORCEINTRA | NV_ENC_PIC_FLAG_FORCEIDR | NV_ENC_PIC_FLAG_OUTPUT_SPSPPS;
  const NV_ENC_PIC_PARAMS_H264& h264 = picture.codecPicParams.h264PicParams;
  refuse_if((picture.encodePicFlags & ~kKnownFlags) != 0,
            "other picture flags than FORCEINTRA, FORCEIDR, OUTPUT_SPSPPS and EOS");
  refuse_if(picture.pictureStruct > NV_ENC_PIC_STRUCT_FRAME, "interlaced coding");
  refuse_if(h264.constrainedFrame, "constrained encoding");
  refuse_if(h264.ltrMarkFrame || h264.ltrUseFrames, "long-term references");
  refuse_if(h264.forceIntraSliceCount != 0, "forced intra slices");
  refuse_if(h264.sliceModeDataUpdate &&
                (h264.sliceMode != config.sliceMode || h264.sliceModeData != config.sliceModeData),
            "other slices for one picture than the session's");
}

/// An IDR picture is also an intra picture, and the quickest refresh there is.
bool asks_for_idr(const NV_ENC_PIC_PARAMS& picture, bool caller_picks_types) {
  const NV_ENC_PIC_PARAMS_H264& h264 = picture.codecPicParams.h264PicParams;
  if (caller_picks_types) {
    if (picture.pictureType == NV_ENC_PIC_TYPE_IDR || picture.pictureType == NV_ENC_PIC_TYPE_I) return true;
    refuse_if(picture.pictureType != NV_ENC_PIC_TYPE_P || h264.refPicFlag == 0,
              "other picture types than IDR, I and reference P unless enablePTD is set");
  }
  return (picture.encodePicFlags & (NV_ENC_PIC_FLAG_FORCEINTRA | NV_ENC_PIC_FLAG_FORCEIDR)) != 0 ||
         h264.forceIntraRefreshWithFrameCnt != 0;
}

}  // namespace

Directions DirectionsReader::read(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration) {
  refuse_other_directions(picture, configuration.config().encodeCodecConfig.h264Config);
  read_qp_map(picture, configuration);
  read_sei(picture);
  return {.idr = asks_for_idr(picture, configuration.request.init.enablePTD == 0),
          .qp_offsets = qp_offsets_,
          .sei = sei_};
}

void DirectionsReader::read_qp_map(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration) {
  qp_offsets_.clear();
  const NV_ENC_QP_MAP_MODE mode = configuration.config().rcParams.qpMapMode;
  const auto map = qp_map_of(picture);
  if (mode == NV_ENC_QP_MAP_DISABLED || map.data() == nullptr) return;
  const std::size_t count =
      (configuration.format.width + 15) / 16 * ((configuration.format.height + 15) / 16);
  require(map.size() >= count, NV_ENC_ERR_INVALID_PARAM,
          "qpDeltaMapSize is less than the picture's macroblocks");
  require_memory(map.data(), count, "qpDeltaMap");
  constexpr int kQpsForALevel = -2;
  for (const std::int8_t value : map.first(count)) {
    qp_offsets_.push_back(mode == NV_ENC_QP_MAP_DELTA
                              ? value
                              : kQpsForALevel * std::clamp<int>(value, 0, NV_ENC_EMPHASIS_MAP_LEVEL_5));
  }
}

void DirectionsReader::read_sei(const NV_ENC_PIC_PARAMS& picture) {
  const NV_ENC_PIC_PARAMS_H264& h264 = picture.codecPicParams.h264PicParams;
  const std::span given(h264.seiPayloadArray, h264.seiPayloadArrayCnt);
  if (!given.empty()) require_memory(given.data(), given.size_bytes(), "seiPayloadArray");
  require(given.size() <= kMaxSeiBytes, NV_ENC_ERR_INVALID_PARAM, "seiPayloadArrayCnt is too great");
  sei_.clear();
  for (const NV_ENC_SEI_PAYLOAD& message : given) {
    require_memory(message.payload, message.payloadSize, "an SEI payload");
    sei_.push_back({{message.payload, message.payloadSize}, static_cast<int>(message.payloadType)});
  }
}

}  // namespace vpipe::nvenc
