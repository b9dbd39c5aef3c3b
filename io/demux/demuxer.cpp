#include "io/demux/demuxer.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <span>

#include "io/base/notes.hpp"
#include "io/base/time.hpp"
#include "io/demux/frame_rate.hpp"
#include "io/demux/late_audio.hpp"
#include "io/demux/seek_point.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr int kMostFailuresInARow = 100;  // A demuxer that fails this often is not going to find its place.

Size size_of(const AVStream& stream) {
  return {stream.codecpar->width, stream.codecpar->height};
}

bool is_video(const AVStream* stream) {
  // FFmpeg renders text files as moving pictures, on the strength of their extension.
  const auto text = {AV_CODEC_ID_ANSI, AV_CODEC_ID_BINTEXT, AV_CODEC_ID_XBIN, AV_CODEC_ID_IDF};
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0 &&
         std::ranges::count(text, stream->codecpar->codec_id) == 0;
}

}  // namespace

Demuxer::Demuxer(const ReaderOptions& options, std::atomic<bool>& stopping)
    : stopping_(stopping),
      source_(options, stopping),
      context_(source_.open()),
      heif_(*context_),
      logged_errors_(context_.get(), !is("hls")),
      length_(*context_) {
  // Finding the streams' details decodes frames, so a size that is known already is checked first.
  const bool keeps_size = !options.scaling().has_size() && !options.crop;
  for (const AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (is_video(stream) && keeps_size) require_codable_size(name(), size_of(*stream));
  }
  // A failure here may concern another stream; decoding shows whether ours is readable.
  if (source_.pictures() == nullptr) avformat_find_stream_info(context_.get(), nullptr);
  choose_stream();
  note_alpha(*stream_);
  if (keeps_size) require_codable_size(name(), size_of(*stream_));
  list_extras(options);
  length_.follow(*stream_);
  if (source_.bad_member()) extras_->report_loss("it lists " + *source_.bad_member());
  choose_timing(options.frame_rate);
}

/// A second demuxer goes ahead to find late audio. It reads the same bytes, so it numbers the streams alike.
void Demuxer::list_extras(const ReaderOptions& options) {
  std::optional<Source> source;
  Owned<AVFormatContext> prober;
  if (options.keep_extras && source_.is_stored() && may_have_late_audio(*context_)) {
    prober = source.emplace(options, stopping_).open();
    avformat_find_stream_info(prober.get(), nullptr);
    find_late_audio(*prober);
    if (prober->nb_streams < context_->nb_streams) prober.reset();
  }
  AVFormatContext& known = prober ? *prober : *context_;
  const Extras::Input input{known, *known.streams[stream_->index], name(), source_.is_stored(),
                            alpha_stream()};
  for (int i = 0; i < options.writers; ++i)
    extras_ = std::make_shared<Extras>(input, options.keep_extras, extras_);
  for (unsigned i = 0; i < context_->nb_streams; ++i)
    context_->streams[i]->discard = known.streams[i]->discard;
  known_streams_ = known.nb_streams;
}

void Demuxer::choose_stream() {
  const std::span streams(context_->streams, context_->nb_streams);
  const auto first = std::ranges::find_if(streams, is_video);
  if (first == streams.end()) throw Error(name() + " has no video");
  const int best = av_find_best_stream(context_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  stream_ = best >= 0 && is_video(streams[best]) ? streams[best] : *first;
  if (heif_.has_alpha) alpha_ = AlphaTrack::find(*context_, *stream_, name());
  if (alpha_) stream_ = &alpha_->colour();
  if (heif_.is_turned && side_data_of(*stream_, AV_PKT_DATA_DISPLAYMATRIX) == nullptr)
    note_loss("{} is not turned upright, since this FFmpeg does not give its orientation", name());
}

void Demuxer::choose_timing(std::optional<Rational> stated_rate) {
  // A demuxer that must make timestamps up has an option for their rate. Those of MPEG-2 follow its flags for
  // repeated fields, and are worth having.
  const bool is_bare = context_->iformat->priv_class != nullptr &&
                       av_opt_find(context_->priv_data, "framerate", nullptr, 0, 0) != nullptr;
  has_timestamps_ = !is_bare || (!stated_rate && stream_->codecpar->codec_id == AV_CODEC_ID_MPEG2VIDEO);
  if (source_.pictures() != nullptr) has_timestamps_ = source_.pictures()->has_timestamps();
  if (stated_rate && has_timestamps_) {
    note_loss("{} has timestamps of its own, so the stated frame rate is ignored", name());
  }
  has_stated_rate_ = stated_rate && !has_timestamps_;
  if (stated_rate && has_stated_rate_) {
    frame_rate_ = usual_rate_ = {stated_rate->num, stated_rate->den};
  } else {
    usual_rate_ = usual_frame_rate(*context_, *stream_, read_ahead());
    frame_rate_ = average_frame_rate(*context_, *stream_, usual_rate_);
  }
}

/// Returns the timestamps of the first packets, which `read` will hand out. It never waits for a live input.
std::vector<std::int64_t> Demuxer::read_ahead() {
  constexpr std::size_t kMostPackets = 24;
  constexpr std::int64_t kMostBytes = 16 << 20;
  std::vector<std::int64_t> timestamps;
  if (source_.is_pipe() || context_->pb == nullptr || context_->pb->seekable == 0) return timestamps;
  for (std::int64_t bytes = 0; ahead_.size() < kMostPackets && bytes < kMostBytes;) {
    auto packet = own(av_packet_alloc());
    const Result result = read_next(*packet);
    if (result == Result::end) break;
    if (result == Result::packet) timestamps.push_back(packet->pts);
    bytes += packet->size;
    ahead_.emplace_back(result, std::move(packet));
  }
  return timestamps;
}

std::string Demuxer::advice() const {
  if (stream_->codecpar->codec_id == AV_CODEC_ID_TIFF)
    return ": it is damaged, or a kind of TIFF that FFmpeg lacks, such as zstd, Lab, floats or BigTIFF";
  if (av_match_name("mp4", context_->iformat->name) == 0 || context_->pb->seekable != 0) return {};
  return std::string(": an MP4 with its index at the end ") +
         (source_.is_pipe() ? "cannot be piped, so name the file"
                            : "needs a server that can seek, so download the file");
}

AVRational Demuxer::sample_aspect(AVFrame& frame) const {
  return av_guess_sample_aspect_ratio(context_.get(), stream_, &frame);
}

std::optional<std::int64_t> Demuxer::expected_frames(AVRational rate) const {
  if (stream_->nb_frames > 0) return stream_->nb_frames;
  if (context_->duration <= 0) return std::nullopt;
  return std::llround(static_cast<double>(context_->duration) / AV_TIME_BASE * av_q2d(rate));
}

std::int64_t Demuxer::video_start_time() const {
  const bool is_known = has_timestamps_ && stream_->start_time != AV_NOPTS_VALUE;
  return is_known ? av_rescale_q(stream_->start_time, stream_->time_base, kMicroseconds) : 0;
}

std::int64_t Demuxer::start_time() const {
  const std::int64_t video = video_start_time();
  if (!has_timestamps_ || context_->start_time == AV_NOPTS_VALUE) return video;
  const auto lead = static_cast<double>(video - context_->start_time);
  return lead >= 0 && lead < extras_->longest_gap() ? context_->start_time : video;
}

/// A second demuxer tries the places, since not every container can return to its very first packet.
bool Demuxer::seek_before(std::int64_t time, const ReaderOptions& options) {
  // Audio is stored a little way from its picture, and a subtitle is stored where it begins.
  const bool has_subtitles = std::ranges::any_of(extras_->tracks, [&](const Track& track) {
    return track.parameters->codec_type == AVMEDIA_TYPE_SUBTITLE && extras_->has_packets_of(track);
  });
  const std::int64_t latest = time - (has_subtitles ? 60 : 3) * kSecond;
  if (latest <= video_start_time() || !has_timestamps_ || source_.is_pipe() ||
      source_.pictures() != nullptr || alpha_ || is("concat,hls,dash") || context_->pb == nullptr ||
      context_->pb->seekable == 0)
    return false;
  Source source(options, stopping_);
  const Owned<AVFormatContext> prober = source.open();
  avformat_find_stream_info(prober.get(), nullptr);
  const auto place = find_seek_point(*prober, stream_->index, video_start_time(), latest);
  if (!place) return false;
  check(av_seek_frame(context_.get(), stream_->index, *place, AVSEEK_FLAG_BACKWARD),
        "cannot seek in " + name());
  // What follows the seek may be the middle of a packet, which is no damage.
  logged_errors_.take();
  ahead_.clear();
  extras_->forget_packets();
  length_.lose_count();
  video_packets_ = 0;
  ended_ = false;
  return true;
}

void Demuxer::put_back(Results results) {
  ahead_.insert(ahead_.begin(), std::move_iterator(results.begin()), std::move_iterator(results.end()));
}

Demuxer::Result Demuxer::read(AVPacket& packet) {
  if (ahead_.empty() || stopping_) return read_next(packet);
  const auto [result, held] = std::move(ahead_.front());
  ahead_.pop_front();
  av_packet_unref(&packet);
  av_packet_move_ref(&packet, held.get());
  return result;
}

bool Demuxer::is(const char* formats) const {
  return av_match_name(context_->iformat->name, formats) != 0;
}

int Demuxer::read_packet(AVPacket& packet) {
  if (source_.pictures() != nullptr) return source_.pictures()->read(packet);
  if (alpha_) return alpha_->read(packet);
  if (!is("concat,hls,dash")) return av_read_frame(context_.get(), &packet);
  // A list's members have demuxers of their own, whose logged errors can be told only by their thread. A
  // connection also logs errors that it then mends, so they count only for local lists.
  take_ffmpeg_error();
  const int status = av_read_frame(context_.get(), &packet);
  if (std::string logged_error = take_ffmpeg_error(); source_.is_stored() && !logged_error.empty()) {
    ErrorLogWatcher::report(context_.get(), false);
    member_error_ = std::move(logged_error);
  }
  if (status >= 0 && source_.concat() != nullptr) source_.concat()->follow(packet, *stream_);
  // Many segmenters start a transport stream's counters again in each segment, which looks like a lost
  // packet.
  if (is("hls")) packet.flags &= ~AV_PKT_FLAG_CORRUPT;
  return status;
}

Demuxer::Result Demuxer::read_next(AVPacket& packet) {
  while (!stopping_) {
    if (logged_errors_.take()) return Result::damage;
    if (ended_) break;
    av_packet_unref(&packet);
    const int status = read_packet(packet);
    if (stopping_ || status == AVERROR(EAGAIN)) continue;
    if (status >= 0) {
      failures_in_a_row_ = 0;
      last_packet_end_ = packet.pos + packet.size;
      length_.count(packet);
      for (; known_streams_ < context_->nb_streams; ++known_streams_)
        extras_->add_late_stream(*context_->streams[known_streams_]);
      if (packet.stream_index != stream_->index) extras_->push(packet, video_packets_);
      if (packet.stream_index != stream_->index || packet.size == 0) continue;
      ++video_packets_;
      return Result::packet;
    }
    ended_ = is_final(status);
    const auto shortfall = !ended_                         ? std::nullopt
                           : source_.pictures() != nullptr ? source_.pictures()->loss()
                                                           : length_.shortfall();
    if (shortfall) extras_->report_loss(*shortfall);
    if (logged_errors_.take() || shortfall || status != AVERROR_EOF || ends_inside_a_frame())
      return Result::damage;
  }
  return Result::end;
}

/// FFmpeg takes a Y4M file or a transport stream that is cut off for one that has ended.
bool Demuxer::ends_inside_a_frame() const {
  if (std::int64_t unit = 0; av_match_name("mpegts", context_->iformat->name) != 0 &&
                             av_opt_get_int(context_->priv_data, "ts_packetsize", 0, &unit) >= 0 &&
                             unit > 0) {
    return avio_tell(context_->pb) % unit != 0;
  }
  constexpr int kFrameHeaderBytes = 6;  // Versions differ in whether a packet's position is before it.
  return av_match_name("yuv4mpegpipe", context_->iformat->name) != 0 &&
         avio_tell(context_->pb) > last_packet_end_ + kFrameHeaderBytes;
}

bool Demuxer::is_final(int failure) {
  AVIOContext* bytes = context_->pb;
  if (bytes != nullptr && bytes->error != AVERROR_EOF)
    check(bytes->error, "cannot read " + name() + (video_packets_ <= 1 ? advice() : ""));
  // After a member that it cannot open, this is all that a concat list ever gives.
  if (failure == AVERROR(EIO) && is("concat"))
    throw Error("cannot read a file that " + name() + " lists" +
                (member_error_.empty() ? "" : ": " + member_error_));
  const bool is_list = is("concat,hls,dash");  // The list's own bytes have long ended.
  return failure == AVERROR_EOF || (bytes != nullptr && !is_list && avio_feof(bytes) != 0) ||
         ++failures_in_a_row_ == kMostFailuresInARow;
}

void note_alpha(AVStream& video) {
  const AVDictionaryEntry* mode = av_dict_get(video.metadata, "alpha_mode", nullptr, 0);
  if (mode != nullptr && std::string_view(mode->value) != "0" &&
      (video.codecpar->codec_id == AV_CODEC_ID_VP8 || video.codecpar->codec_id == AV_CODEC_ID_VP9))
    video.codecpar->format = AV_PIX_FMT_YUVA420P;
}

}  // namespace vpipe::io
