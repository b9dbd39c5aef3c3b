#include "src/cpu/codec_stream.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "src/cpu/stages.hpp"
#include "src/image/psnr.hpp"
#include "src/profile/tracing.hpp"
#include "src/rate/rate_change.hpp"
#include "vpipe/error.hpp"

namespace vpipe::cpu {

CodecStream::CodecStream(const VideoFormat& format, const Settings& settings, StreamParts parts,
                         std::unique_ptr<Codec> codec)
    : Stream(format, settings, std::move(parts)),
      codec_(std::move(codec)),
      size_(format.width, format.height),
      bit_depth_(format.bit_depth),
      row_bytes_(format.width * format.sample_bytes()),
      statistics_(settings.statistics),
      reconstruction_(settings.reconstruction),
      codec_rates_(bitrates_of(settings)),
      watches_vbv_(codec_rates_.maxrate.has_value()),
      is_timed_(format.time_base.num != 0),
      tick_(is_timed_ ? static_cast<double>(format.time_base.num) / format.time_base.den
                      : static_cast<double>(format.frame_rate.den) / format.frame_rate.num),
      buffered_(0.9 * static_cast<double>(codec_rates_.bufsize.value_or(0))) {}

std::optional<Packet> CodecStream::next_packet(Clock::time_point deadline) {
  if (std::exchange(gave_packet_, false)) time_.lent();
  for (;;) {
    if (auto packet = take_packet()) return packet;
    if (flushed_) {
      if (!drained()) throw Error(name_ + " left frames unencoded");
      return std::nullopt;
    }
    if (const Held* frame = pop(deadline)) {
      time_.waited(frame->waited);
      send(*frame);
      release(*frame);
    } else if (all_popped()) {
      time_.waited({.input = Clock::now()});
      const TraceScope scope("writer", "flush");
      codec_->finish();
      is_dry_ = false;
      flushed_ = true;
    } else {
      return std::nullopt;
    }
  }
}

std::optional<Packet> CodecStream::take_packet() {
  std::optional<Packet> packet;
  if (const auto coded = codec_->receive()) {
    const FrameScope scope("writer", "receive", TraceEvent::Kind::arrow_end, number(), coded->frame);
    packet = packet_of(*coded);
  }
  gave_packet_ = packet.has_value();
  // A caller that polls a dry codec is waiting for a frame.
  if (!std::exchange(is_dry_, !gave_packet_) || gave_packet_) time_.worked();
  return packet;
}

bool CodecStream::drained() const {
  return flushed_ && std::ranges::none_of(in_codec_, &InCodec::in_use);
}

void CodecStream::send(const Held& frame) {
  const Input& input = frame.input;
  const FrameScope scope("writer", "encode", TraceEvent::Kind::arrow_step, number(), input.number);
  is_dry_ = false;
  auto held = std::ranges::find(in_codec_, false, &InCodec::in_use);
  if (held == in_codec_.end()) held = in_codec_.emplace(held);
  held->in_use = true;
  times_.add(held->pts = input.frame.pts);
  held->duration = input.frame.duration;
  held->submitted = frame.submitted;
  held->stats = frame.stats;
  held->sei = input.sei;
  held->rates = input.rates;
  held->stats.waits.encode_us = microseconds(Clock::now() - frame.waiting_since);

  const Picture& picture = frame.picture.value();
  held->luma.clear();
  for (int y = 0; statistics_ && y < size_.height; ++y) {
    held->luma.insert(held->luma.end(), picture[0].row(y), picture[0].row(y) + row_bytes_);
  }
  if (std::exchange(codec_rates_, input.rates) != input.rates) codec_->set_bitrate(codec_rates_);
  const std::span offsets(input.qp_offsets, input.qp_offsets != nullptr ? size_.macroblocks() : 0);
  const bool idr = input.forces_idr || frame.stats.starts_clip || input.lost_frames > 0;
  if (idr || !offsets.empty()) codec_->direct({.idr = idr, .qp_offsets = offsets});
  codec_->send_timed(picture, input.number, input.frame.pts);
}

Packet CodecStream::packet_of(const CodedPicture& coded) {
  const auto held = std::ranges::find_if(
      in_codec_, [&](const InCodec& h) { return h.in_use && h.stats.frame == coded.frame; });
  if (held == in_codec_.end()) throw Error(name_ + " returned a frame that it was not holding");
  held->in_use = false;

  Packet packet{.data = with_sei(coded.data, held->sei),
                .pts = held->pts,
                .keyframe = coded.keyframe,
                .stats = held->stats};
  // With no word from the codec, the frame's own time is the best there is.
  const std::int64_t dts = times_.take(coded.decode_frame.value_or(times_.next()));
  packet.dts = coded.decode_frame ? dts : held->pts;
  packet.duration = held->duration;
  packet.stats.type = coded.type;
  packet.stats.qp = coded.qp;
  packet.stats.latency_us = microseconds(Clock::now() - held->submitted);
  if (statistics_ && coded.reconstruction) {
    const Plane source{held->luma.data(), row_bytes_};
    packet.stats.psnr_y = luma_psnr(
        cpu::squared_error(source, (*coded.reconstruction)[0], size_.width, size_.height, bit_depth_), size_,
        bit_depth_);
  }
  if (reconstruction_) packet.reconstruction = coded.reconstruction;
  if (watches_vbv_) watch_vbv(packet, held->rates);
  return packet;
}

std::span<const std::uint8_t> CodecStream::with_sei(std::span<const std::uint8_t> data,
                                                    std::span<const std::uint8_t> sei) {
  if (sei.empty()) return data;
  spliced_.assign(data.begin(), data.end());
  spliced_.insert(spliced_.begin() + syntax().sei_position(data), sei.begin(), sei.end());
  return spliced_;
}

/// No codec says whether it kept to the VBV, so this follows the decoder's buffer until it first runs dry.
void CodecStream::watch_vbv(const Packet& packet, const Bitrates& rates) {
  const std::int64_t ticks = !last_dts_ ? 0 : is_timed_ ? packet.dts - *last_dts_ : 1;
  last_dts_ = packet.dts;
  buffered_ = std::min<double>(buffered_ + tick_ * ticks * rates.maxrate.value(), rates.bufsize.value());
  buffered_ -= 8.0 * packet.data.size();
  if (buffered_ >= 0) return;
  spdlog::warn("{} went over its `maxrate`, first at frame {}: a larger `bufsize` gives it more room", name_,
               packet.stats.frame);
  watches_vbv_ = false;
}

}  // namespace vpipe::cpu
