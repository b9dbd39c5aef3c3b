#include "src/codec_stage.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

#include "src/cpu/stages.hpp"
#include "src/h264/headers.hpp"
#include "src/profile/tracing.hpp"
#include "src/psnr.hpp"
#include "src/rate/rate_change.hpp"
#include "src/warn.hpp"
#include "vpipe/error.hpp"

namespace vpipe {

CodecStage::CodecStage(std::unique_ptr<Codec> codec, const VideoFormat& format, const Settings& settings)
    : codec_(std::move(codec)),
      size_(format.width, format.height),
      statistics_(settings.statistics),
      reconstruction_(settings.reconstruction),
      rates_(bitrates_of(settings)),
      watches_cap_(rates_.maxrate.has_value()),
      is_timed_(format.time_base.num != 0),
      tick_(is_timed_ ? static_cast<double>(format.time_base.num) / format.time_base.den
                      : static_cast<double>(format.frame_rate.den) / format.frame_rate.num),
      buffered_(0.9 * static_cast<double>(rates_.bufsize.value_or(0))) {}

std::optional<Packet> CodecStage::receive(Stream& stream, Clock::time_point deadline) {
  if (std::exchange(gave_packet_, false)) time_.lent();
  for (;;) {
    if (auto packet = take_packet(stream.number())) return packet;
    if (flushed_) {
      if (!drained()) throw Error(name() + " left frames unencoded");
      return std::nullopt;
    }
    if (Task* task = stream.pop(deadline)) {
      time_.waited(task->waited);
      send(*task);
      stream.release(task);
    } else if (stream.drained()) {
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

std::optional<Packet> CodecStage::take_packet(int stream) {
  std::optional<Packet> packet;
  if (const auto coded = codec_->receive()) {
    const FrameScope scope("writer", "receive", TraceEvent::Kind::arrow_end, stream, coded->frame);
    packet = packet_of(*coded);
  }
  gave_packet_ = packet.has_value();
  // A caller that polls a dry codec is waiting for a frame.
  if (!std::exchange(is_dry_, !gave_packet_) || gave_packet_) time_.worked();
  return packet;
}

bool CodecStage::drained() const {
  return flushed_ && std::ranges::none_of(held_, &Held::in_use);
}

void CodecStage::send(const Task& task) {
  const FrameScope scope("writer", "encode", TraceEvent::Kind::arrow_step, task.stream->number(),
                         task.stats.frame);
  is_dry_ = false;
  auto held = std::ranges::find(held_, false, &Held::in_use);
  if (held == held_.end()) held = held_.emplace(held);
  held->in_use = true;
  times_.add(held->pts = task.frame.pts);
  held->duration = task.frame.duration;
  held->submitted = task.submitted;
  held->stats = task.stats;
  held->sei = task.sei;
  held->rates = task.rates;
  held->stats.waits.encode_us = microseconds(Clock::now() - task.waiting_since);

  const Picture& picture = task.picture.value();
  held->luma.clear();
  for (int y = 0; statistics_ && y < size_.height; ++y) {
    held->luma.insert(held->luma.end(), picture[0].row(y), picture[0].row(y) + size_.width);
  }
  if (std::exchange(rates_, task.rates) != task.rates) codec_->set_bitrate(rates_);
  const std::span offsets(task.qp_offsets, task.qp_offsets != nullptr ? size_.macroblocks() : 0);
  const bool idr = task.forces_idr || task.lost_frames > 0;
  if (idr || !offsets.empty()) codec_->direct({.idr = idr, .qp_offsets = offsets});
  codec_->send_timed(picture, task.stats.frame, task.frame.pts);
}

Packet CodecStage::packet_of(const CodedPicture& coded) {
  const auto held =
      std::ranges::find_if(held_, [&](const Held& h) { return h.in_use && h.stats.frame == coded.frame; });
  if (held == held_.end()) throw Error(name() + " returned a frame that it was not holding");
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
    const Plane source{held->luma.data(), size_.width};
    packet.stats.psnr_y =
        luma_psnr(cpu::squared_error(source, (*coded.reconstruction)[0], size_.width, size_.height), size_);
  }
  if (reconstruction_) packet.reconstruction = coded.reconstruction;
  if (watches_cap_) watch_cap(packet, held->rates);
  return packet;
}

std::span<const std::uint8_t> CodecStage::with_sei(std::span<const std::uint8_t> data,
                                                   std::span<const std::uint8_t> sei) {
  if (sei.empty()) return data;
  spliced_.assign(data.begin(), data.end());
  spliced_.insert(spliced_.begin() + h264::first_slice_at(data), sei.begin(), sei.end());
  return spliced_;
}

/// No codec says whether it kept to the cap, so this follows the decoder's buffer until it first runs dry.
void CodecStage::watch_cap(const Packet& packet, const Bitrates& rates) {
  const std::int64_t ticks = !last_dts_ ? 0 : is_timed_ ? packet.dts - *last_dts_ : 1;
  last_dts_ = packet.dts;
  buffered_ = std::min<double>(buffered_ + tick_ * ticks * rates.maxrate.value(), rates.bufsize.value());
  buffered_ -= 8.0 * packet.data.size();
  if (buffered_ >= 0) return;
  warn(fmt::format("{} went over the cap, first at frame {}: a larger --bufsize gives it more room", name(),
                   packet.stats.frame));
  watches_cap_ = false;
}

}  // namespace vpipe
