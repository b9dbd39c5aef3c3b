#include "io/read/carried_sei.hpp"

extern "C" {
#include <libavutil/stereo3d.h>
}

#include <algorithm>
#include <utility>

namespace vpipe::io {
namespace {

/// Captions that wait for more frames than this are too late to show.
constexpr std::size_t kMostWaitingEntries = 128;

std::optional<FramePacking::Type> packing_type(AVStereo3DType type) {
  using Type = FramePacking::Type;
  constexpr std::pair<AVStereo3DType, Type> kTypes[] = {{AV_STEREO3D_CHECKERBOARD, Type::checkerboard},
                                                        {AV_STEREO3D_COLUMNS, Type::columns},
                                                        {AV_STEREO3D_LINES, Type::rows},
                                                        {AV_STEREO3D_SIDEBYSIDE, Type::side_by_side},
                                                        {AV_STEREO3D_SIDEBYSIDE_QUINCUNX, Type::side_by_side},
                                                        {AV_STEREO3D_TOPBOTTOM, Type::top_bottom},
                                                        {AV_STEREO3D_FRAMESEQUENCE, Type::frame_sequence}};
  for (const auto& [theirs, ours] : kTypes) {
    if (theirs == type) return ours;
  }
  return std::nullopt;
}

std::optional<FramePacking> packing_of(const AVStereo3D& stereo) {
  const auto type = packing_type(stereo.type);
  if (!type) return std::nullopt;
  return FramePacking{.type = *type,
                      .is_quincunx = stereo.type == AV_STEREO3D_SIDEBYSIDE_QUINCUNX,
                      .has_right_view_first = (stereo.flags & AV_STEREO3D_FLAG_INVERT) != 0,
                      .is_first_view = stereo.view == AV_STEREO3D_VIEW_LEFT};
}

}  // namespace

std::span<const std::uint8_t> captions_of(const AVFrame& frame) {
  const AVFrameSideData* captions = av_frame_get_side_data(&frame, AV_FRAME_DATA_A53_CC);
  if (captions == nullptr) return {};
  return {captions->data, captions->size / kTripletBytes * kTripletBytes};
}

void set_captions(AVFrame& frame, std::span<const std::uint8_t> triplets) {
  av_frame_remove_side_data(&frame, AV_FRAME_DATA_A53_CC);
  if (triplets.empty()) return;
  AVFrameSideData* captions = av_frame_new_side_data(&frame, AV_FRAME_DATA_A53_CC, triplets.size());
  if (captions == nullptr) throw std::bad_alloc();
  std::ranges::copy(triplets, captions->data);
}

void CarriedSei::add(const AVFrame& frame) {
  if (const AVFrameSideData* stereo = av_frame_get_side_data(&frame, AV_FRAME_DATA_STEREO3D)) {
    packing_ = packing_of(*reinterpret_cast<const AVStereo3D*>(stereo->data));
  } else if (is_key_frame(frame)) {
    packing_.reset();
  } else if (packing_) {
    packing_->is_first_view = !packing_->is_first_view;
  }
  const auto triplets = captions_of(frame);
  if (triplets.empty() && !packing_) return;
  const std::lock_guard lock(mutex_);
  if (entries_.size() == kMostWaitingEntries) entries_.pop_front();
  entries_.push_back({frame.pts, {triplets.begin(), triplets.end()}, packing_});
}

void CarriedSei::attach(Frame& frame) {
  const std::int64_t pts = frame.pts;
  if (std::exchange(taken_, pts) != pts) messages_.clear();
  const std::lock_guard lock(mutex_);
  for (; !entries_.empty() && entries_.front().pts <= pts; entries_.pop_front()) {
    const Entry& entry = entries_.front();
    for (std::size_t at = 0; at < entry.triplets.size(); at += kTripletBytes) {
      const auto triplet = std::span(entry.triplets).subspan(at, kTripletBytes);
      if (entry.pts == pts || !is_padding(triplet)) messages_.add_captions(triplet);
    }
    if (entry.pts == pts && entry.packing) messages_.set_packing(*entry.packing);
  }
  const std::span messages = messages_.messages();
  frame.sei = messages.data();
  frame.sei_count = messages.size();
}

}  // namespace vpipe::io
