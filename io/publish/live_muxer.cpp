#include "io/publish/live_muxer.hpp"

#include <algorithm>
#include <utility>

#include "io/live/retries.hpp"
#include "io/mux/header_writer.hpp"
#include "io/mux/video_track.hpp"

namespace vpipe::io {
namespace {

constexpr int kVideoTicks = 90'000;
constexpr std::int64_t kLongestHold = 200 * kMillisecond;

}  // namespace

LiveMuxer::LiveMuxer(Container container, const std::string& url, const StreamSet& streams)
    : container_(std::move(container)), has_audio_(streams.sound != nullptr && !is_raw_stream(container_)) {
  AVFormatContext* context = nullptr;
  if (avformat_alloc_output_context2(&context, nullptr, container_.muxer, url.c_str()) < 0)
    throw PermanentError("this FFmpeg has no muxer for " + container_.name);
  context_ = own(context);
  AVStream& video = new_stream(*context);
  describe_video(video, streams.format, container_, kVideoTicks);
  set_extradata(*video.codecpar, streams.parameter_sets);
  add_hdr_metadata(video, streams.format);
  if (has_audio_) {
    AVStream& audio = new_stream(*context);
    if (avcodec_parameters_copy(audio.codecpar, streams.sound) < 0) throw std::bad_alloc();
    audio.time_base = {1, streams.sound->sample_rate};
  }
  covers_ = add_header_extras(streams.header, container_, false, *context);
}

int LiveMuxer::write_header(Dictionary& options, bool is_short) {
  if (container_.has_boxes()) {
    options.set("movflags", std::string("frag_custom+empty_moov+default_base_moof+frag_discont") +
                                (is_short ? "" : "+skip_trailer"));
    options.set("use_editlist", "0");  // The header leaves before it could know one.
  }
  if (container_.kind == Container::Kind::flv && !is_short) options.set("flvflags", "no_duration_filesize");
  if (container_.kind == Container::Kind::ts) {
    // With its length stated, a receiver need not wait for the next frame to know that one has ended.
    options.set("omit_video_pes_length", "0");
    options.set("pes_payload_size", "0");
  }
  // This is how far the stream's clock runs behind its frames.
  if (container_.is_transport_stream()) context_->max_delay = 50 * kMillisecond;
  context_->avoid_negative_ts = 0;
  return avformat_write_header(context_.get(), options.address());
}

int LiveMuxer::write(const AVPacket& packet) {
  if (!origin_) origin_ = packet.dts;
  if ((packet.stream_index == kAudio && !has_audio_) || packet.dts < *origin_) return 0;
  auto copy = own(av_packet_clone(&packet));
  copy->pts -= *origin_;
  copy->dts -= *origin_;
  av_packet_rescale_ts(copy.get(), kMicroseconds, context_->streams[packet.stream_index]->time_base);
  if (!container_.has_boxes() || packet.stream_index != kVideo) return write_now(*copy);
  if (container_.codec == Standard::hevc) {  // hvc1 has its parameter sets only in the header.
    const auto rest = without_header(bytes_of(*copy), *context_->streams[kVideo]->codecpar, container_.codec);
    copy->data += copy->size - std::ssize(rest);
    copy->size = static_cast<int>(rest.size());
  }
  const int status = end_frame_at(packet.dts);
  held_ = std::move(copy);
  held_since_ = now_us();
  return status;
}

int LiveMuxer::end_frame_at(std::int64_t dts) {
  if (!held_) return 0;
  const std::int64_t end =
      av_rescale_q(dts - origin_.value_or(0), kMicroseconds, context_->streams[kVideo]->time_base);
  held_->duration = std::max<std::int64_t>(end - held_->dts, 1);
  return write_held();
}

int LiveMuxer::write_now(AVPacket& packet) {
  std::int64_t& next = next_dts_.at(packet.stream_index);
  packet.dts = std::max(packet.dts, next);
  packet.pts = std::max(packet.pts, packet.dts);
  next = packet.dts + (container_.has_boxes() ? std::max<std::int64_t>(packet.duration, 1) : 1);
  return av_write_frame(context_.get(), &packet);
}

int LiveMuxer::write_held() {
  return held_ ? write_now(*std::exchange(held_, nullptr)) : 0;
}

int LiveMuxer::flush() {
  if (held_ && now_us() - held_since_ > kLongestHold) {
    const std::int64_t longest =
        av_rescale_q(kLongestHold, kMicroseconds, context_->streams[kVideo]->time_base);
    held_->duration = std::min(held_->duration, longest);
    if (const int status = write_held(); status < 0) return status;
  }
  const int status = av_write_frame(context_.get(), nullptr);
  // Otherwise the next fragment would start where this one ends, whatever gap lies between them.
  if (container_.has_boxes()) av_opt_set(context_->priv_data, "movflags", "+frag_discont", 0);
  if (context_->pb == nullptr || status < 0) return status;
  avio_flush(context_->pb);
  return context_->pb->error;
}

int LiveMuxer::finish() {
  const int status = write_held();
  return status < 0 ? status : av_write_trailer(context_.get());
}

}  // namespace vpipe::io
