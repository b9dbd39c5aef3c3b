#include "read/demuxer.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <span>

#include "log.hpp"
#include "read/frame_rate.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"

namespace vpipe::io {
namespace {

constexpr int kMostFailuresInARow = 100;  // A demuxer that fails this often is not going to find its place.

bool is_url(const std::string& input) {
  const auto scheme_end = input.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-");
  return scheme_end != 0 && scheme_end != std::string::npos && input.compare(scheme_end, 3, "://") == 0;
}

bool is_video(const AVStream* stream) {
  // FFmpeg renders text files as moving pictures, on the strength of their extension.
  const auto text = {AV_CODEC_ID_ANSI, AV_CODEC_ID_BINTEXT, AV_CODEC_ID_XBIN, AV_CODEC_ID_IDF};
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0 &&
         std::ranges::count(text, stream->codecpar->codec_id) == 0;
}

int is_set(void* flag) {
  return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0;
}

}  // namespace

Demuxer::Demuxer(const std::string& input, std::atomic<bool>& stopping)
    : name_(input == "-" ? "standard input" : without_passwords(input)), stopping_(stopping) {
  open(is_url(input) ? input : locate(input));
  complaints_.emplace(context_.get());
  // A failure here may concern another stream; decoding shows whether ours is readable.
  avformat_find_stream_info(context_.get(), nullptr);
  choose_stream();
  frame_rate_ = choose_frame_rate(*context_, *stream_, read_ahead());
}

std::string Demuxer::locate(const std::string& input) {
  const bool is_stdin = input == "-";
  struct stat file {};
  if ((is_stdin ? fstat(STDIN_FILENO, &file) : stat(input.c_str(), &file)) != 0) {
    check(AVERROR(errno), "cannot read " + name_);
  }
  if (S_ISDIR(file.st_mode)) throw Error(name_ + " is a directory, not a video");
  if (S_ISREG(file.st_mode) && file.st_size == 0) throw Error(name_ + " is empty");
  // A file on standard input is opened again by name where that is allowed, so that FFmpeg can seek in it.
  const auto can_reopen = [&] { return S_ISREG(file.st_mode) && access("/dev/stdin", R_OK) == 0; };
  if (is_stdin ? !can_reopen() : S_ISFIFO(file.st_mode)) pipe_.emplace(input, stopping_);
  // Without the prefix, whatever precedes a colon would be taken for a protocol.
  return "file:" + (is_stdin ? "/dev/stdin" : input);
}

void Demuxer::open(const std::string& url) {
  context_ = own(avformat_alloc_context());
  context_->interrupt_callback = {is_set, &stopping_};
  if (pipe_) context_->pb = pipe_->context();
  Dictionary options;
  options.set("pattern_type", "none");  // A '%' in an image's name is only a character.

  AVFormatContext* context = context_.release();  // The call frees it when it fails.
  const int status = avformat_open_input(&context, url.c_str(), nullptr, options.address());
  context_.reset(context);
  if (status == AVERROR_INVALIDDATA || status == AVERROR_EOF || status == AVERROR(EINVAL)) {
    const std::string complaint = take_ffmpeg_complaint();
    throw Error(name_ + " is not a video that FFmpeg can read" + (complaint.empty() ? "" : ": " + complaint));
  }
  check(status, "cannot read " + name_);
}

void Demuxer::choose_stream() {
  const std::span streams(context_->streams, context_->nb_streams);
  const auto first = std::ranges::find_if(streams, is_video);
  if (first == streams.end()) throw Error(name_ + " has no video");
  const int best = av_find_best_stream(context_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  stream_ = best >= 0 && is_video(streams[best]) ? streams[best] : *first;
  for (AVStream* stream : streams) {
    if (stream != stream_) stream->discard = AVDISCARD_ALL;
  }
}

/// Returns the timestamps of the first packets, which `read` will hand out. It never waits for a live input.
std::vector<std::int64_t> Demuxer::read_ahead() {
  constexpr std::size_t kMostPackets = 24;
  constexpr std::int64_t kMostBytes = 16 << 20;
  std::vector<std::int64_t> timestamps;
  if (pipe_ || context_->pb == nullptr || context_->pb->seekable == 0) return timestamps;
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

bool Demuxer::is_piped_mp4() const {
  return pipe_ && av_match_name("mp4", context_->iformat->name) != 0;
}

AVRational Demuxer::sample_aspect(AVFrame& frame) const {
  return av_guess_sample_aspect_ratio(context_.get(), stream_, &frame);
}

std::optional<std::int64_t> Demuxer::expected_frames() const {
  if (stream_->nb_frames > 0) return stream_->nb_frames;
  if (context_->duration <= 0) return std::nullopt;
  return std::llround(static_cast<double>(context_->duration) / AV_TIME_BASE * av_q2d(frame_rate()));
}

Demuxer::Result Demuxer::read(AVPacket& packet) {
  if (ahead_.empty() || stopping_) return read_next(packet);
  const auto [result, held] = std::move(ahead_.front());
  ahead_.pop_front();
  av_packet_unref(&packet);
  av_packet_move_ref(&packet, held.get());
  return result;
}

Demuxer::Result Demuxer::read_next(AVPacket& packet) {
  while (!stopping_) {
    if (complaints_->take()) return Result::damage;
    if (ended_) break;
    av_packet_unref(&packet);
    const int status = av_read_frame(context_.get(), &packet);
    if (stopping_ || status == AVERROR(EAGAIN)) continue;
    if (status >= 0) {
      failures_in_a_row_ = 0;
      last_packet_end_ = packet.pos + packet.size;
      if (packet.stream_index == stream_->index && packet.size > 0) return Result::packet;
      continue;
    }
    ended_ = is_final(status);
    if (complaints_->take() || status != AVERROR_EOF || ends_inside_a_frame()) return Result::damage;
  }
  return Result::end;
}

/// FFmpeg takes a Y4M file that is cut off for one that has ended.
bool Demuxer::ends_inside_a_frame() const {
  constexpr int kFrameHeaderBytes = 6;  // Versions differ in whether a packet's position is before it.
  return av_match_name("yuv4mpegpipe", context_->iformat->name) != 0 &&
         avio_tell(context_->pb) > last_packet_end_ + kFrameHeaderBytes;
}

bool Demuxer::is_final(int failure) {
  AVIOContext* bytes = context_->pb;
  if (bytes != nullptr && bytes->error != AVERROR_EOF) check(bytes->error, "cannot read " + name_);
  return failure == AVERROR_EOF || (bytes != nullptr && avio_feof(bytes) != 0) ||
         ++failures_in_a_row_ == kMostFailuresInARow;
}

}  // namespace vpipe::io
