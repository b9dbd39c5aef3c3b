#include "read/deinterlacer.hpp"

#include "log.hpp"
#include "read/video_format.hpp"

namespace vpipe::io {
namespace {

constexpr int kSmallestSide = 8;  // bwdif needs four rows of chroma.

std::tuple<int, int, int> format_of(const AVFrame& frame) {
  return {frame.width, frame.height, frame.format};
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
      times_.emplace_back(held_->pts, duration_of(*held_));
      chain_->send(held_.get());
    } else {
      av_frame_move_ref(&frame, held_.get());
      return more;
    }
  }
  std::tie(frame.pts, duration_of(frame)) = times_.front();
  times_.pop_front();
  return true;
}

bool Deinterlacer::wants(const AVFrame& frame) {
  if (!enabled_ || !is_interlaced(frame) || std::min(frame.width, frame.height) < kSmallestSide) return false;
  if (!std::exchange(announced_, true)) log_note(name_ + " is interlaced, so it is deinterlaced");
  return true;
}

void Deinterlacer::start(const AVFrame& frame) {
  chain_format_ = format_of(frame);
  chain_.emplace(
      std::vector<FilterChain::Filter>{
          {"buffer", "video_size=" + size_text(frame.width, frame.height) +
                         ":pix_fmt=" + layout_of(frame).name + ":time_base=" + ratio_text(kMicroseconds)},
          {"bwdif", "mode=send_frame:deint=interlaced"},
          {"buffersink"}},
      "cannot deinterlace " + name_);
}

}  // namespace vpipe::io
