#include "read/decoder.hpp"

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

bool is_damaged(const AVFrame& frame) {
  return frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
}

}  // namespace

Decoder::Decoder(Demuxer& demuxer) : demuxer_(demuxer) {
  const AVStream& stream = demuxer.stream();
  const std::string failure = "cannot decode the " +
                              std::string(avcodec_get_name(stream.codecpar->codec_id)) + " in " +
                              demuxer.name();
  const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
  if (codec == nullptr) throw Error(failure + ": this FFmpeg has no decoder for it");
  context_ = own(avcodec_alloc_context3(codec));
  check(avcodec_parameters_to_context(context_.get(), stream.codecpar), failure);
  context_->opaque = this;
  context_->pkt_timebase = stream.time_base;
  context_->thread_count = 0;                  // One for each core, up to 16.
  context_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Else a crop on the left is rounded down.
  check(avcodec_open2(context_.get(), codec, nullptr), failure);
}

bool Decoder::decode(AVFrame& frame) {
  for (;;) {
    const int status = avcodec_receive_frame(context_.get(), &frame);
    if (status >= 0) {
      if (complaints_.take() || is_damaged(frame)) ++errors_;
      return true;
    }
    if (status == AVERROR_EOF || (status == AVERROR(EAGAIN) && flushed_)) return false;
    if (status == AVERROR(EAGAIN)) {
      feed();
    } else {
      count_error(status);
    }
  }
}

void Decoder::feed() {
  const Demuxer::Result result = demuxer_.read(*packet_);
  if (result == Demuxer::Result::damage) {
    ++errors_;
    return;
  }
  flushed_ = result == Demuxer::Result::end;
  const int status = avcodec_send_packet(context_.get(), flushed_ ? nullptr : packet_.get());
  if (status < 0) {
    count_error(status);
  } else if (!flushed_ && (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) {
    ++errors_;
  }
}

void Decoder::count_error(int status) {
  if (status == AVERROR(ENOMEM)) check(status, "cannot decode " + demuxer_.name());
  complaints_.take();
  ++errors_;
}

}  // namespace vpipe::io
