#include "io/read/deinterlacer.hpp"

#include <algorithm>
#include <array>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"
#include "io/decode/frame_color.hpp"
#include "io/read/carried_sei.hpp"

namespace vpipe::io {
namespace {

constexpr int kSmallestSide = 8;  // bwdif needs four rows of chroma.

std::tuple<int, int, int> format_of(const AVFrame& frame) {
  return {frame.width, frame.height, frame.format};
}

/// Removes and returns the first field's share: the earlier half of CEA-608's pairs, and of CEA-708's.
std::vector<std::uint8_t> take_first_half(std::vector<std::uint8_t>& captions) {
  const auto triplet_at = [&](std::size_t at) { return std::span(captions).subspan(at, kTripletBytes); };
  std::array<int, 2> surplus{};  // For each standard: what the second field would have beyond the first.
  for (std::size_t at = 0; at < captions.size(); at += kTripletBytes) ++surplus[is_cea608(triplet_at(at))];
  std::vector<std::uint8_t> first;
  std::vector<std::uint8_t> second;
  for (std::size_t at = 0; at < captions.size(); at += kTripletBytes) {
    int& left = surplus[is_cea608(triplet_at(at))];
    std::ranges::copy(triplet_at(at), std::back_inserter(left > 0 ? first : second));
    left -= 2;
  }
  captions = std::move(second);
  return first;
}

}  // namespace

bool Deinterlacer::pull(AVFrame& frame) {
  av_frame_unref(&frame);
  while (!chain_ || !chain_->receive(frame)) {
    if (std::exchange(chain_is_ending_, false)) chain_.reset();
    const bool more = held_->buf[0] != nullptr || next_(*held_);
    if (chain_ && (!more || format_of(*held_) != chain_format_)) {
      chain_->send(nullptr);
      chain_is_ending_ = true;
    } else if (chain_ || (more && wants(*held_))) {
      if (!chain_) start(*held_);
      send(*held_);
    } else {
      av_frame_move_ref(&frame, held_.get());
      return more;
    }
  }
  relabel(frame);
  return true;
}

void Deinterlacer::send(AVFrame& frame) {
  const auto captions = captions_of(frame);
  labels_.push_back(
      {frame.pts, duration_of(frame), {captions.begin(), captions.end()}, splits_ && is_interlaced(frame)});
  set_captions(frame, {});
  chain_->send(&frame);
}

void Deinterlacer::relabel(AVFrame& frame) {
  Label& label = labels_.front();
  frame.pts = label.pts;
  // Beside a frame of film, bwdif takes an interlaced one for film too, and passes it on as it is.
  if (!std::exchange(label.splits, false) || is_interlaced(frame)) {
    duration_of(frame) = label.duration;
    set_captions(frame, label.captions);
    return labels_.pop_front();
  }
  if (labels_.size() > 1 && label.pts != AV_NOPTS_VALUE && labels_[1].pts > label.pts) {
    const std::int64_t step = labels_[1].pts - label.pts;
    if (label.duration <= 0 || label.duration > step) label.duration = step;
  }
  duration_of(frame) = label.duration / 2;
  set_captions(frame, take_first_half(label.captions));
  label.pts =
      label.pts != AV_NOPTS_VALUE && label.duration > 0 ? label.pts + label.duration / 2 : AV_NOPTS_VALUE;
  label.duration -= label.duration / 2;
}

bool Deinterlacer::wants(const AVFrame& frame) {
  if (!enabled_ || !is_interlaced(frame) || std::min(frame.width, frame.height) < kSmallestSide) return false;
  if (!std::exchange(announced_, true))
    note_change("{} is interlaced, so it is deinterlaced{}", name_,
                splits_ ? ", to a frame for each field" : "");
  return true;
}

void Deinterlacer::start(const AVFrame& frame) {
  chain_format_ = format_of(frame);
  chain_.emplace(
      std::vector<FilterChain::Filter>{
          {"buffer", "video_size=" + size_text(frame.width, frame.height) +
                         ":pix_fmt=" + layout_of(frame).name + ":time_base=" + ratio_text(kMicroseconds)},
          {"bwdif", splits_ ? "mode=send_field:deint=interlaced" : "mode=send_frame:deint=interlaced"},
          {"buffersink"}},
      "cannot deinterlace " + name_);
}

}  // namespace vpipe::io
