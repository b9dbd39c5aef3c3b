#include "read/losses.hpp"

extern "C" {
#include <libavutil/dovi_meta.h>
}

#include "log.hpp"
#include "read/video_format.hpp"

namespace vpipe::io {

void log_losses(const Demuxer& demuxer, const AVFrame& first) {
  const auto note = [&](const std::string& loss) { log_note(demuxer.name() + ": " + loss); };
  const auto frame_has = [&](AVFrameSideDataType type) {
    return av_frame_get_side_data(&first, type) != nullptr;
  };
  const auto stream_has = [&](AVPacketSideDataType type) {
    return side_data_of(demuxer.stream(), type) != nullptr;
  };

  const AVPixFmtDescriptor& layout = layout_of(first);
  if (const int depth = layout.comp[0].depth; depth > 8) {
    const char* curve = first.color_trc == AVCOL_TRC_SMPTE2084 ? "PQ" : "HLG";
    note(std::to_string(depth) + "-bit samples are reduced to 8-bit; the colour tags are kept" +
         (is_hdr(first) ? std::string(", so it is still ") + curve + " HDR and needs a player that knows it"
                        : ""));
  }
  if ((layout.flags & AV_PIX_FMT_FLAG_ALPHA) != 0 && (layout.flags & AV_PIX_FMT_FLAG_PAL) == 0) {
    note("the alpha channel is left out");
  }
  if (frame_has(AV_FRAME_DATA_MASTERING_DISPLAY_METADATA) ||
      stream_has(AV_PKT_DATA_MASTERING_DISPLAY_METADATA)) {
    note("the HDR mastering metadata is left out");
  }
  if (frame_has(AV_FRAME_DATA_A53_CC)) note("the closed captions inside the video are left out");
  if (stream_has(AV_PKT_DATA_SPHERICAL)) note("the tag that makes it a 360-degree video is left out");
  if (const std::uint8_t* dolby = side_data_of(demuxer.stream(), AV_PKT_DATA_DOVI_CONF)) {
    if (reinterpret_cast<const AVDOVIDecoderConfigurationRecord*>(dolby)->dv_bl_signal_compatibility_id !=
        0) {
      return note("the Dolby Vision metadata is left out");
    }
    log_warning(demuxer.name() + ": its colours need its Dolby Vision metadata, so they will be wrong");
  }
}

}  // namespace vpipe::io
