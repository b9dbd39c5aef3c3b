#include "bindings/nvenc/api/directions.hpp"

#include <algorithm>

namespace vpipe::nvenc {
namespace {

// `Params` is the part of `picture` that is its codec's own.

template <class Params>
void refuse_other_directions(const NV_ENC_PIC_PARAMS& picture, const Params& own, const CodecConfig& config) {
  constexpr unsigned kKnownFlags =
      NV_ENC_PIC_FLAG_FORCEINTRA | NV_ENC_PIC_FLAG_FORCEIDR | NV_ENC_PIC_FLAG_OUTPUT_SPSPPS;
  refuse_if((picture.encodePicFlags & ~kKnownFlags) != 0,
            "other picture flags than FORCEINTRA, FORCEIDR, OUTPUT_SPSPPS and EOS");
  refuse_if(picture.pictureStruct > NV_ENC_PIC_STRUCT_FRAME, "interlaced coding");
  refuse_if(own.constrainedFrame, "constrained encoding");
  refuse_if(own.ltrMarkFrame || own.ltrUseFrames, "long-term references");
  refuse_if(own.sliceModeDataUpdate &&
                (own.sliceMode != config.slice_mode || own.sliceModeData != config.slice_mode_data),
            "other slices for one picture than the session's");
}

/// An IDR picture is also an intra picture, and the quickest refresh there is.
template <class Params>
bool asks_for_idr(const NV_ENC_PIC_PARAMS& picture, const Params& own, bool caller_picks_types) {
  if (caller_picks_types) {
    if (picture.pictureType == NV_ENC_PIC_TYPE_IDR || picture.pictureType == NV_ENC_PIC_TYPE_I) return true;
    refuse_if(picture.pictureType != NV_ENC_PIC_TYPE_P || own.refPicFlag == 0,
              "other picture types than IDR, I and reference P unless enablePTD is set");
  }
  return (picture.encodePicFlags & (NV_ENC_PIC_FLAG_FORCEINTRA | NV_ENC_PIC_FLAG_FORCEIDR)) != 0 ||
         own.forceIntraRefreshWithFrameCnt != 0;
}

/// NVENC's structures have the members of D.2.28 and D.2.35 in their order, so only the bytes need turning
/// round. `order` names the words of 16 bits, with the two of a longer member swapped.
template <std::size_t kBytes>
Sei big_endian(int type, const std::uint16_t* words, const std::array<int, kBytes / 2>& order,
               std::array<std::uint8_t, kBytes>& payload) {
  require_memory(words, kBytes, "pMaxCll or pMasteringDisplay");
  for (std::size_t i = 0; i < order.size(); ++i) {
    payload[2 * i] = words[order[i]] >> 8;
    payload[2 * i + 1] = words[order[i]] & 255;
  }
  return {payload, type};
}

}  // namespace

Directions DirectionsReader::read(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration) {
  const auto read_with = [&](const auto& own) {
    refuse_other_directions(picture, own, configuration.codec);
    read_qp_map(picture, configuration);
    read_sei({own.seiPayloadArray, own.seiPayloadArrayCnt});
    return asks_for_idr(picture, own, configuration.request.init.enablePTD == 0);
  };
  const NV_ENC_CODEC_PIC_PARAMS& params = picture.codecPicParams;
  const bool is_hevc = configuration.codec.codec == Standard::hevc;
  const bool idr = is_hevc ? read_with(params.hevcPicParams) : read_with(params.h264PicParams);
  if (is_hevc)
    add_grading(grading_of(params.hevcPicParams, configuration.config().encodeCodecConfig.hevcConfig));
  refuse_if(!is_hevc && params.h264PicParams.forceIntraSliceCount != 0, "forced intra slices");
  return {.idr = idr, .qp_offsets = qp_offsets_, .sei = sei_};
}

void DirectionsReader::add_grading(const PictureGrading& grading) {
  constexpr int kMasteringDisplay = 137;
  constexpr int kLightLevels = 144;
  if (grading.mastering_display != nullptr)
    sei_.push_back(big_endian(kMasteringDisplay, grading.mastering_display,
                              {0, 1, 2, 3, 4, 5, 6, 7, 9, 8, 11, 10}, display_));
  if (grading.light_levels != nullptr)
    sei_.push_back(big_endian(kLightLevels, grading.light_levels, {0, 1}, levels_));
}

void DirectionsReader::read_qp_map(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration) {
  qp_offsets_.clear();
  const NV_ENC_QP_MAP_MODE mode = configuration.config().rcParams.qpMapMode;
  const auto map = qp_map_of(picture);
  if (mode == NV_ENC_QP_MAP_DISABLED || map.data() == nullptr) return;
  const VideoFormat& format = configuration.format;
  const int block = configuration.codec.qp_map_block;
  const std::size_t across = (format.width + block - 1) / block;
  const std::size_t count = across * ((format.height + block - 1) / block);
  require(map.size() >= count, NV_ENC_ERR_INVALID_PARAM,
          "qpDeltaMapSize is less than the picture's macroblocks or CTBs");
  require_memory(map.data(), count, "qpDeltaMap");
  constexpr int kQpsForALevel = -2;
  for (int y = 0; y < format.height; y += 16) {
    for (int x = 0; x < format.width; x += 16) {
      const std::int8_t value = map[y / block * across + x / block];
      qp_offsets_.push_back(mode == NV_ENC_QP_MAP_DELTA
                                ? value
                                : kQpsForALevel * std::clamp<int>(value, 0, NV_ENC_EMPHASIS_MAP_LEVEL_5));
    }
  }
}

void DirectionsReader::read_sei(std::span<const NV_ENC_SEI_PAYLOAD> given) {
  if (!given.empty()) require_memory(given.data(), given.size_bytes(), "seiPayloadArray");
  require(given.size() <= kMaxSeiBytes, NV_ENC_ERR_INVALID_PARAM, "seiPayloadArrayCnt is too great");
  sei_.clear();
  for (const NV_ENC_SEI_PAYLOAD& message : given) {
    require_memory(message.payload, message.payloadSize, "an SEI payload");
    sei_.push_back({{message.payload, message.payloadSize}, static_cast<int>(message.payloadType)});
  }
}

}  // namespace vpipe::nvenc
