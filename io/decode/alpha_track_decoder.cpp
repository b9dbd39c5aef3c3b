#include "io/decode/alpha_track_decoder.hpp"

#include <algorithm>
#include <string>

#include "io/base/notes.hpp"
#include "io/decode/frame_color.hpp"

namespace vpipe::io {
namespace {

/// No decoder lags by this many frames, so a frame that has waited longer has lost its alpha.
constexpr std::size_t kMostWaitingFrames = 40;

/// Grey becomes 4:4:4. FFmpeg has no such format for 4:2:0 of 12 bits.
AVPixelFormat format_with_alpha(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  const int depth = layout.comp[0].depth;
  const std::string planes = is_rgb(frame)               ? "gbrap"
                             : layout.log2_chroma_w == 0 ? "yuva444p"
                             : layout.log2_chroma_h == 0 ? "yuva422p"
                                                         : "yuva420p";
  return av_get_pix_fmt((depth > 8 ? planes + std::to_string(depth) : planes).c_str());
}

/// Returns false if the colours and the alpha do not fit each other.
bool merge(const AVFrame& colour, const AVFrame& alpha, AVFrame& merged) {
  const AVPixFmtDescriptor& layout = layout_of(colour);
  const int depth = layout.comp[0].depth;
  merged.format = format_with_alpha(colour);
  merged.width = colour.width;
  merged.height = colour.height;
  if (merged.format == AV_PIX_FMT_NONE || layout_of(alpha).comp[0].depth != depth ||
      alpha.width != colour.width || alpha.height != colour.height)
    return false;
  if (av_frame_get_buffer(&merged, 0) < 0 || av_frame_copy_props(&merged, &colour) < 0)
    throw std::bad_alloc();
  const auto copy = [&](const AVFrame& from, int plane, int to) {
    const int rows = AV_CEIL_RSHIFT(from.height, plane > 0 ? layout.log2_chroma_h : 0);
    av_image_copy_plane(merged.data[to], merged.linesize[to], from.data[plane], from.linesize[plane],
                        av_image_get_linesize(static_cast<AVPixelFormat>(from.format), from.width, plane),
                        rows);
  };
  for (int plane = 0; plane < 3; ++plane) {
    const int bytes = merged.linesize[plane] * merged.height;
    if (plane < layout.nb_components) {
      copy(colour, plane, plane);
    } else if (depth > 8) {
      std::fill_n(reinterpret_cast<std::uint16_t*>(merged.data[plane]), bytes / 2, 1 << (depth - 1));
    } else {
      std::fill_n(merged.data[plane], bytes, 128);
    }
  }
  copy(alpha, 0, 3);
  return true;
}

}  // namespace

AlphaTrackDecoder::AlphaTrackDecoder(const CodedVideo& video, int threads)
    : Decoder(video, threads),
      name_(video.name),
      alpha_({video.name, copy_of(*video.alpha), video.time_base}, threads) {}

void AlphaTrackDecoder::send(const AVPacket& packet) {
  Decoder::send(packet);
  const auto bytes = side_data_bytes(packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL);
  if (bytes.empty()) return;
  const auto alpha = own(av_packet_alloc());
  set_bytes(*alpha, bytes);
  alpha->pts = packet.pts;
  alpha->dts = packet.dts;
  alpha_.send(*alpha);
}

void AlphaTrackDecoder::drain() {
  Decoder::drain();
  alpha_.drain();
  is_draining_ = true;
}

void AlphaTrackDecoder::collect() {
  auto frame = own(av_frame_alloc());
  while (Decoder::receive(*frame)) colours_.push_back(std::exchange(frame, own(av_frame_alloc())));
  while (alpha_.receive(*frame)) {
    alphas_.push_back(std::exchange(frame, own(av_frame_alloc())));
    if (alphas_.size() > kMostWaitingFrames) alphas_.pop_front();
  }
  if (alpha_.take_errors() > 0) count_damage();
}

bool AlphaTrackDecoder::receive(AVFrame& frame) {
  collect();
  if (colours_.empty()) return is_draining_ = false;
  AVFrame& colour = *colours_.front();
  while (!alphas_.empty() && alphas_.front()->pts < colour.pts) alphas_.pop_front();
  if (alphas_.empty() && !is_draining_ && colours_.size() < kMostWaitingFrames) return false;

  av_frame_unref(&frame);
  const bool has_alpha = !alphas_.empty() && alphas_.front()->pts == colour.pts;
  if (!has_alpha) count_damage();
  if (!has_alpha || !merge(colour, *alphas_.front(), frame)) {
    if (has_alpha && !std::exchange(said_misfit_, true))
      note_loss("{}: its transparency is left out, since no pixel format holds it with these colours", name_);
    av_frame_unref(&frame);
    av_frame_move_ref(&frame, &colour);
  }
  colours_.pop_front();
  return true;
}

}  // namespace vpipe::io
