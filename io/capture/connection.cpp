#include "capture/connection.hpp"

extern "C" {
#include <libavdevice/avdevice.h>
}

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "live/packet_queue.hpp"
#include "live/retries.hpp"
#include "log.hpp"
#include "read/input_files.hpp"
#include "read/video_format.hpp"
#include "url.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

constexpr AVRational kAssumedLiveRate{25, 1};
constexpr int kMostDamageInARow = 100;
constexpr double kLongestSegmentSeconds = 30;

/// FFmpeg gives a clock's rate, such as 90,000, for a frame rate that it does not know.
bool is_plausible(AVRational rate) {
  return rate.num > 0 && rate.den > 0 && av_q2d(rate) <= 500;
}

AVStream* best_stream(AVFormatContext& context, AVMediaType type, int related) {
  const int index = av_find_best_stream(&context, type, -1, related, nullptr, 0);
  return index >= 0 ? context.streams[index] : nullptr;
}

}  // namespace

Connection::Connection(const FeedInputOptions& options, Watchdog& watchdog)
    : options_(options),
      watchdog_(watchdog),
      name_(options.name.empty() ? input_name(options.reading.input) : options.name) {
  const ReaderOptions& reading = options.reading;
  const std::string url =
      is_remote(reading.input) ? url_for_ffmpeg(reading.input) : local_name(reading.input);
  Dictionary wishes;
  if (options.rtsp_transport == RtspTransport::udp) wishes.set("rtsp_transport", "udp");
  wishes.set("rtsp_flags", "prefer_tcp");
  if (url.starts_with("udp:")) wishes.set("overrun_nonfatal", "1");
  if (url.starts_with("udp:") || url.starts_with("rtsp")) wishes.set("buffer_size", "4194304");
  const bool is_raw =
      reading.raw_size.width != 0 && (!is_url(url) || url.starts_with("udp:") || url.starts_with("tcp:"));
  if (is_raw) {
    wishes.set("video_size", size_text(reading.raw_size.width, reading.raw_size.height));
    wishes.set("pixel_format", reading.raw_format);
  }
  if (!is_url(url)) pipe_.emplace(url, watchdog.stopping());
  if (pipe_) wishes.set("format_whitelist", formats_without_lists());
  open(pipe_ ? "" : url, is_raw ? "rawvideo" : nullptr, wishes);
  // A demuxer that must make timestamps up has an option for their rate.
  has_timestamps_ = (context_->iformat->flags & AVFMT_NOTIMESTAMPS) == 0 &&
                    (context_->iformat->priv_class == nullptr ||
                     av_opt_find(context_->priv_data, "framerate", nullptr, 0, 0) == nullptr);
}

Connection::Connection(const FeedInputOptions& options, Watchdog& watchdog, const std::string& path,
                       const CameraMode& mode)
    : options_(options), watchdog_(watchdog), name_(path), camera_(path) {
  static std::once_flag registered;
  std::call_once(registered, avdevice_register_all);
  if (av_find_input_format("v4l2") == nullptr)
    throw Refusal("cannot read " + path + ": this FFmpeg lacks V4L2");
  Dictionary wishes;
  wishes.set("input_format", mode.format);
  wishes.set("video_size", size_text(mode.size.width, mode.size.height));
  if (mode.rate.num != 0) wishes.set("framerate", ratio_text(mode.rate));
  open(path, "v4l2", wishes);
}

void Connection::open(const std::string& url, const char* format, Dictionary& options) {
  AVFormatContext* context = own(avformat_alloc_context()).release();  // The call frees it when it fails.
  context->interrupt_callback = watchdog_.callback();
  context->max_analyze_duration = kSecond;
  context->fps_probe_size = 5;
  context->max_index_size = 1 << 12;
  if (camera_) context->flags |= AVFMT_FLAG_NONBLOCK;  // Else nothing could end a wait for a frame.
  if (pipe_) context->pb = pipe_->context();
  arm();
  const int status = avformat_open_input(
      &context, url.c_str(), format != nullptr ? av_find_input_format(format) : nullptr, options.address());
  if (status < 0) fail(status);
  context_ = own(context);
  opened_ = now_us();
}

void Connection::arm() {
  const double timeout_s = options_.timeout_s;
  watchdog_.arm(pipe_ ? kForever
                      : to_microseconds(comes_in_lumps() ? timeout_s + kLongestSegmentSeconds : timeout_s));
}

void Connection::fail(int status) const {
  try {
    if (camera_ && !watchdog_.expired()) throw_camera_failure(status, *camera_);
    throw_network_failure(status, (video_ != nullptr ? "lost " : "cannot read ") + name_,
                          options_.reading.input, watchdog_, options_.timeout_s);
  } catch (const Error& error) {
    if (status == AVERROR(ENOSPC)) throw BusIsFull(error.what());
    const bool is_no_video = status == AVERROR_HTTP_NOT_FOUND || status == AVERROR_HTTP_FORBIDDEN ||
                             (status == AVERROR_INVALIDDATA && !watchdog_.expired());
    if (is_no_video) throw NoSuchStream(error.what());
    throw;
  }
}

bool Connection::has_end() const {
  const bool has_size = context_->pb != nullptr && avio_size(context_->pb) > 0 && !comes_in_lumps();
  return has_size || context_->duration > 0;
}

bool Connection::comes_in_lumps() const {
  return context_ && av_match_name(context_->iformat->name, "hls,dash") != 0;
}

void Connection::find_streams() {
  AVFormatContext& context = *context_;
  arm();
  // Where arrival is the only clock, no packet may wait.
  if (!camera_ && has_timestamps_) avformat_find_stream_info(&context, nullptr);
  if (watchdog_.expired()) fail(AVERROR_EXIT);
  AVStream* video = best_stream(context, AVMEDIA_TYPE_VIDEO, -1);
  if (video == nullptr) throw Error(name_ + " has no video");
  video_ = video;
  audio_ = best_stream(context, AVMEDIA_TYPE_AUDIO, video_->index);
  codec_ = video_->codecpar->codec_id;
  for (AVStream* stream : std::span(context.streams, context.nb_streams)) {
    if (stream != video_ && stream != audio_) stream->discard = AVDISCARD_ALL;
  }
  const auto stated = options_.reading.frame_rate;
  frame_rate_ = stated ? AVRational{stated->num, stated->den} : kAssumedLiveRate;
  for (const AVRational own : {video_->avg_frame_rate, av_guess_frame_rate(&context, video_, nullptr)}) {
    if (has_timestamps_ && is_plausible(own)) frame_rate_ = own;
  }
  arm();
}

CodedVideo Connection::video() const {
  return {name_, copy_of(*video_->codecpar), kMicroseconds, true};
}

std::optional<Track> Connection::audio() const {
  if (audio_ == nullptr) return std::nullopt;
  const std::string codec = avcodec_get_name(audio_->codecpar->codec_id);
  auto parameters = copy_of(*audio_->codecpar);
  guess_audio_format(*parameters);
  return Track{kAudio, std::move(parameters), {}, 0, "the audio (" + codec + ")", {}};
}

bool Connection::has_only_key_frames() const {
  const AVCodecDescriptor* codec = avcodec_descriptor_get(codec_);
  return codec != nullptr && (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0;
}

Connection::Arrival Connection::read() {
  auto packet = own(av_packet_alloc());
  for (int damage = 0;; av_packet_unref(packet.get())) {
    const int status = av_read_frame(context_.get(), packet.get());
    std::int64_t moment = now_us();
    if (watchdog_.expired()) fail(AVERROR_EXIT);
    if (status == AVERROR_EOF && options_.reading.input == "-") return {nullptr, moment, damage};
    if (status == AVERROR(EAGAIN)) {  // libavdevice hides the descriptor that we could wait on.
      const std::int64_t soonest = last_frame_came_ + av_rescale_q(3, av_inv_q(frame_rate_), {4, kSecond});
      watchdog_.sleep_until(std::max(moment + kMillisecond, soonest));
      continue;
    }
    if (status < 0 && (status != AVERROR_INVALIDDATA || ++damage == kMostDamageInARow)) fail(status);
    if (status < 0) continue;
    if (video_->codecpar->codec_id != codec_) throw Error(name_ + " has changed its codec");
    AVStream* const stream = context_->streams[packet->stream_index];
    if (audio_ == nullptr && stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) audio_ = stream;
    const bool is_video = stream == video_;
    damage += is_video && packet->size == 0 ? 1 : 0;
    if (packet->size == 0 || !(is_video || stream == audio_)) continue;
    if (is_video) arm();
    stamp(*packet, moment);
    if (camera_) keep_open_for(*packet);
    return {std::move(packet), moment, damage};
  }
}

void Connection::stamp(AVPacket& packet, std::int64_t& moment) {
  av_packet_rescale_ts(&packet, context_->streams[packet.stream_index]->time_base, kMicroseconds);
  packet.stream_index = packet.stream_index == video_->index ? kVideo : kAudio;
  if (const auto opened = std::exchange(opened_, {}); opened && has_timestamps_ && !camera_) moment = *opened;
  if (!has_timestamps_) packet.pts = packet.dts = moment;
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = packet.pts;
  if (packet.dts == AV_NOPTS_VALUE && last_timestamp_)
    packet.dts = *last_timestamp_ + moment - last_frame_came_;
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = 0;
  if (packet.pts == AV_NOPTS_VALUE) packet.pts = packet.dts;
  // A driver stamps a frame on our own clock, as it is taken.
  if (camera_ && std::abs(moment - packet.dts) < kSecond) moment = packet.dts;
  if (packet.stream_index != kVideo) return;
  if (has_only_key_frames()) packet.flags |= AV_PKT_FLAG_KEY;
  last_timestamp_ = packet.dts;
  last_frame_came_ = moment;
}

/// A camera's packet, and so a raw frame, is the driver's own buffer, which closing the device would unmap.
void Connection::keep_open_for(AVPacket& packet) const {
  struct Loan {
    std::shared_ptr<AVFormatContext> context;
    Owned<AVBufferRef> buffer;
  };
  auto loan = std::make_unique<Loan>(Loan{context_, own(std::exchange(packet.buf, nullptr))});
  const auto repay = [](void* held, std::uint8_t* /*data*/) { delete static_cast<Loan*>(held); };
  packet.buf = own(av_buffer_create(loan->buffer->data, loan->buffer->size, repay, loan.get(),
                                    AV_BUFFER_FLAG_READONLY))
                   .release();
  std::ignore = loan.release();
}

}  // namespace vpipe::io
