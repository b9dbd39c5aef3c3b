// A URL or a pipe, as libavformat reads it.

#include <algorithm>
#include <utility>

#include "io/base/passwords.hpp"
#include "io/base/text.hpp"
#include "io/base/url.hpp"
#include "io/capture/connection.hpp"
#include "io/demux/demuxer.hpp"
#include "io/demux/pipe_input.hpp"
#include "io/files/input_files.hpp"
#include "io/live/packet_queue.hpp"
#include "io/live/retries.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

constexpr int kMostDamageInARow = 100;
constexpr double kLongestSegmentSeconds = 30;

/// FFmpeg gives a clock's rate, such as 90,000, for a frame rate that it does not know.
bool is_plausible(AVRational rate) {
  return rate.num > 0 && rate.den > 0 && av_q2d(rate) <= 500;
}

class StreamConnection final : public Connection {
 public:
  StreamConnection(const FeedInputOptions& options, Watchdog& watchdog);
  StreamConnection(const StreamConnection&) = delete;
  StreamConnection& operator=(const StreamConnection&) = delete;
  ~StreamConnection() override { watchdog_.allow_teardown(); }

  [[nodiscard]] bool has_end() const override;
  void find_streams() override;
  [[nodiscard]] CodedVideo video() const override;
  [[nodiscard]] std::optional<Track> audio() const override;
  [[nodiscard]] HeaderExtras header_extras() const override { return header_extras_of(*context_, *video_); }
  [[nodiscard]] AVRational frame_rate() const override { return frame_rate_; }
  [[nodiscard]] bool comes_in_lumps() const override;
  [[nodiscard]] bool has_own_clock() const override { return has_timestamps_; }
  Arrival read() override;

 private:
  void open(const std::string& url, const char* format, Dictionary& options);
  void arm();
  [[noreturn]] void fail(int status) const;
  void sort_new_streams();
  void stamp(AVPacket& packet, std::int64_t& moment);

  const FeedInputOptions& options_;
  Watchdog& watchdog_;
  std::string name_;
  std::optional<PipeInput> pipe_;
  Owned<AVFormatContext> context_;
  AVStream* video_ = nullptr;
  AVStream* audio_ = nullptr;
  bool has_audio_come_ = false;
  unsigned sorted_streams_ = 0;
  std::vector<Track> unused_;
  AVCodecID codec_ = AV_CODEC_ID_NONE;
  AVRational frame_rate_{};
  bool has_timestamps_ = true;
  /// The moment of opening, which counts as the first packet's arrival.
  std::optional<std::int64_t> opened_;
  std::int64_t last_frame_came_ = 0;
  std::optional<std::int64_t> last_timestamp_;
};

StreamConnection::StreamConnection(const FeedInputOptions& options, Watchdog& watchdog)
    : options_(options),
      watchdog_(watchdog),
      name_(options.name.empty() ? input_name(options.reading.input) : options.name) {
  const ReaderOptions& reading = options.reading;
  const std::string url =
      is_remote(reading.input) ? url_for_ffmpeg(reading.input) : local_name(reading.input);
  Dictionary demuxer_options;
  if (options.rtsp_transport == RtspTransport::udp) demuxer_options.set("rtsp_transport", "udp");
  demuxer_options.set("rtsp_flags", "prefer_tcp");
  if (url.starts_with("udp:")) demuxer_options.set("overrun_nonfatal", "1");
  if (url.starts_with("udp:") || url.starts_with("rtsp")) demuxer_options.set("buffer_size", "4194304");
  const bool is_raw =
      reading.raw_size.width != 0 && (!is_url(url) || url.starts_with("udp:") || url.starts_with("tcp:"));
  if (is_raw) {
    demuxer_options.set("video_size", size_text(reading.raw_size.width, reading.raw_size.height));
    demuxer_options.set("pixel_format", reading.raw_format);
  }
  if (!is_url(url)) pipe_.emplace(url, watchdog.stopping());
  if (pipe_) demuxer_options.set("format_whitelist", formats_without_lists());
  open(pipe_ ? "" : url, is_raw ? "rawvideo" : nullptr, demuxer_options);
  // A demuxer that must make timestamps up has an option for their rate.
  has_timestamps_ = (context_->iformat->flags & AVFMT_NOTIMESTAMPS) == 0 &&
                    (context_->iformat->priv_class == nullptr ||
                     av_opt_find(context_->priv_data, "framerate", nullptr, 0, 0) == nullptr);
}

void StreamConnection::open(const std::string& url, const char* format, Dictionary& options) {
  AVFormatContext* context = own(avformat_alloc_context()).release();  // The call frees it when it fails.
  context->interrupt_callback = watchdog_.callback();
  context->max_analyze_duration = kSecond;
  context->fps_probe_size = 5;
  context->max_index_size = 1 << 12;
  if (pipe_) context->pb = pipe_->context();
  arm();
  const int status = avformat_open_input(
      &context, url.c_str(), format != nullptr ? av_find_input_format(format) : nullptr, options.address());
  if (status < 0) fail(status);
  context_ = own(context);
  opened_ = now_us();
}

void StreamConnection::arm() {
  const double timeout_s = options_.timeout_s;
  watchdog_.arm(pipe_ ? kForever
                      : to_microseconds(comes_in_lumps() ? timeout_s + kLongestSegmentSeconds : timeout_s));
}

void StreamConnection::fail(int status) const {
  try {
    throw_network_failure(status, (video_ != nullptr ? "lost " : "cannot read ") + name_,
                          options_.reading.input, watchdog_, options_.timeout_s);
  } catch (const Error& error) {
    const bool is_no_video = status == AVERROR_HTTP_NOT_FOUND || status == AVERROR_HTTP_FORBIDDEN ||
                             (status == AVERROR_INVALIDDATA && !watchdog_.expired());
    if (is_no_video) throw NoSuchStream(error.what());
    throw;
  }
}

bool StreamConnection::has_end() const {
  const bool has_size = context_->pb != nullptr && avio_size(context_->pb) > 0 && !comes_in_lumps();
  return has_size || context_->duration > 0;
}

bool StreamConnection::comes_in_lumps() const {
  return context_ && av_match_name(context_->iformat->name, "hls,dash") != 0;
}

void StreamConnection::find_streams() {
  AVFormatContext& context = *context_;
  arm();
  // Where arrival is the only clock, no packet may wait.
  if (has_timestamps_) avformat_find_stream_info(&context, nullptr);
  if (watchdog_.expired()) fail(AVERROR_EXIT);
  const int video = av_find_best_stream(&context, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (video < 0) throw Error(name_ + " has no video");
  video_ = context.streams[video];
  note_alpha(*video_);
  audio_ = best_audio(context, video_);
  if (audio_ != nullptr && !can_decode(*audio_->codecpar)) audio_ = nullptr;
  codec_ = video_->codecpar->codec_id;
  sort_new_streams();
  const auto stated = options_.reading.frame_rate;
  frame_rate_ = stated ? AVRational{stated->num, stated->den} : kAssumedLiveRate;
  for (const AVRational own : {video_->avg_frame_rate, av_guess_frame_rate(&context, video_, nullptr)}) {
    if (has_timestamps_ && is_plausible(own)) frame_rate_ = own;
  }
  arm();
}

/// A source that has no audio yet may add it. The rest of what it has or adds is passed over.
void StreamConnection::sort_new_streams() {
  for (; sorted_streams_ < context_->nb_streams; ++sorted_streams_) {
    AVStream* stream = context_->streams[sorted_streams_];
    const bool is_ours = goes_with(*stream, *video_, *context_);
    const bool is_audio = stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    if (audio_ == nullptr && is_ours && is_audio && can_decode(*stream->codecpar)) audio_ = stream;
    if (stream == video_ || stream == audio_) continue;
    stream->discard = AVDISCARD_ALL;
    if (is_ours && !is_cover(*stream)) unused_.push_back(track_of(*stream));
  }
}

CodedVideo StreamConnection::video() const {
  return {name_, copy_of(*video_->codecpar), kMicroseconds, true};
}

std::optional<Track> StreamConnection::audio() const {
  // A source may declare audio that it never sends.
  if (audio_ == nullptr || (!has_audio_come_ && is_undescribed_audio(*audio_->codecpar))) return std::nullopt;
  Track track = track_of(*audio_);
  guess_audio_format(*track.parameters);
  track.description = std::string("the audio (") + avcodec_get_name(track.parameters->codec_id) + ")";
  return track;
}

Connection::Arrival StreamConnection::read() {
  auto packet = own(av_packet_alloc());
  for (int damage = 0;; av_packet_unref(packet.get())) {
    const int status = av_read_frame(context_.get(), packet.get());
    std::int64_t moment = now_us();
    if (watchdog_.expired()) fail(AVERROR_EXIT);
    if (status == AVERROR_EOF && options_.reading.input == "-") return {nullptr, moment, damage};
    if (status == AVERROR(EAGAIN)) {
      watchdog_.sleep_until(moment + kMillisecond);
      continue;
    }
    if (status < 0 && (status != AVERROR_INVALIDDATA || ++damage == kMostDamageInARow)) fail(status);
    if (status < 0) continue;
    if (video_->codecpar->codec_id != codec_) throw Error(name_ + " has changed its codec");
    sort_new_streams();
    const AVStream* const stream = context_->streams[packet->stream_index];
    const bool is_video = stream == video_;
    damage += is_video && packet->size == 0 ? 1 : 0;
    if (packet->size == 0 || !(is_video || stream == audio_)) continue;
    if (is_video) arm();
    const bool starts_audio = !is_video && !std::exchange(has_audio_come_, true);
    stamp(*packet, moment);
    return {std::move(packet), moment, damage, starts_audio ? audio() : std::nullopt,
            std::exchange(unused_, {})};
  }
}

void StreamConnection::stamp(AVPacket& packet, std::int64_t& moment) {
  av_packet_rescale_ts(&packet, context_->streams[packet.stream_index]->time_base, kMicroseconds);
  packet.stream_index = packet.stream_index == video_->index ? kVideo : kAudio;
  if (const auto opened = std::exchange(opened_, {}); opened && has_timestamps_) moment = *opened;
  if (!has_timestamps_) packet.pts = packet.dts = moment;
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = packet.pts;
  if (packet.dts == AV_NOPTS_VALUE && last_timestamp_)
    packet.dts = *last_timestamp_ + moment - last_frame_came_;
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = 0;
  if (packet.pts == AV_NOPTS_VALUE) packet.pts = packet.dts;
  if (packet.stream_index != kVideo) return;
  if (has_only_key_frames(codec_)) packet.flags |= AV_PKT_FLAG_KEY;
  last_timestamp_ = packet.dts;
  last_frame_came_ = moment;
}

}  // namespace

std::unique_ptr<Connection> connect_to_stream(const FeedInputOptions& options, Watchdog& watchdog) {
  return std::make_unique<StreamConnection>(options, watchdog);
}

}  // namespace vpipe::io
