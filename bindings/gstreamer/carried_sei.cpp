#include "bindings/gstreamer/carried_sei.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <utility>

namespace vpipe::gst {
namespace {

using Bytes = std::span<const std::uint8_t>;

/// SMPTE ST 334-2: a header, perhaps a time code, and then the section of triplets.
Bytes triplets_of_cdp(Bytes packet) {
  constexpr std::size_t kHeaderBytes = 7;
  constexpr std::size_t kTimeCodeBytes = 5;
  constexpr std::uint8_t kTimeCodeSection = 0x71;
  constexpr std::uint8_t kCaptionSection = 0x72;
  std::size_t at = kHeaderBytes;
  if (at < packet.size() && packet[at] == kTimeCodeSection) at += kTimeCodeBytes;
  if (at + 2 > packet.size() || packet[at] != kCaptionSection) return {};
  return packet.subspan(at + 2,
                        std::min((packet[at + 1] & 0x1f) * io::kTripletBytes, packet.size() - at - 2));
}

void add_cea608(bool is_first_field, Bytes pair, io::SeiMessages& sei) {
  const std::uint8_t valid_of_field = is_first_field ? 0xfc : 0xfd;
  sei.add_captions(std::array{valid_of_field, pair[0], pair[1]});
}

void add_meta(const GstVideoCaptionMeta& meta, io::SeiMessages& sei) {
  Bytes data(meta.data, meta.size);
  if (meta.caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW) {
    sei.add_captions(data);
  } else if (meta.caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_CDP) {
    sei.add_captions(triplets_of_cdp(data));
  } else if (meta.caption_type == GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A) {
    for (; data.size() >= 3; data = data.subspan(3)) add_cea608((data[0] & 0x80) != 0, data.subspan(1), sei);
  } else {
    for (; data.size() >= 2; data = data.subspan(2)) add_cea608(true, data, sei);
  }
}

std::optional<io::FramePacking::Type> packing_type(GstVideoMultiviewMode mode) {
  using Type = io::FramePacking::Type;
  constexpr std::pair<GstVideoMultiviewMode, Type> kTypes[] = {
      {GST_VIDEO_MULTIVIEW_MODE_CHECKERBOARD, Type::checkerboard},
      {GST_VIDEO_MULTIVIEW_MODE_COLUMN_INTERLEAVED, Type::columns},
      {GST_VIDEO_MULTIVIEW_MODE_ROW_INTERLEAVED, Type::rows},
      {GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE, Type::side_by_side},
      {GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE_QUINCUNX, Type::side_by_side},
      {GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM, Type::top_bottom},
      {GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME, Type::frame_sequence}};
  for (const auto& [theirs, ours] : kTypes) {
    if (theirs == mode) return ours;
  }
  return std::nullopt;
}

}  // namespace

/// A buffer may have the same captions in several forms, so only the richest is taken.
void add_captions(GstBuffer* buffer, io::SeiMessages& sei) {
  for (const auto type : {GST_VIDEO_CAPTION_TYPE_CEA708_RAW, GST_VIDEO_CAPTION_TYPE_CEA708_CDP,
                          GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A, GST_VIDEO_CAPTION_TYPE_CEA608_RAW}) {
    bool is_found = false;
    gpointer place = nullptr;
    while (const auto* meta = reinterpret_cast<const GstVideoCaptionMeta*>(
               gst_buffer_iterate_meta_filtered(buffer, &place, GST_VIDEO_CAPTION_META_API_TYPE))) {
      if (meta->caption_type != type) continue;
      add_meta(*meta, sei);
      is_found = true;
    }
    if (is_found) return;
  }
}

std::optional<io::FramePacking> packing_of(const GstVideoInfo& info, const GstBuffer* buffer,
                                           std::optional<io::FramePacking::Type> forced) {
  const GstVideoMultiviewMode mode = GST_VIDEO_INFO_MULTIVIEW_MODE(&info);
  const auto type = forced ? forced : packing_type(mode);
  if (!type) return std::nullopt;
  return io::FramePacking{
      .type = *type,
      .is_quincunx = !forced && mode == GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE_QUINCUNX,
      .has_right_view_first =
          (GST_VIDEO_INFO_MULTIVIEW_FLAGS(&info) & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST) != 0,
      .is_first_view = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE)};
}

}  // namespace vpipe::gst
