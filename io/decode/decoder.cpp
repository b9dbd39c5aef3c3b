#include "io/decode/decoder.hpp"

#include "io/base/notes.hpp"
#include "io/decode/frame_color.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

bool is_damaged(const AVFrame& frame) {
  return frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
}

/// FFmpeg's own decoders of VP8 and VP9 ignore alpha, as NVDEC does. Returns null for any other codec.
const char* libvpx_decoder(AVCodecID codec) {
  return codec == AV_CODEC_ID_VP8 ? "libvpx" : codec == AV_CODEC_ID_VP9 ? "libvpx-vp9" : nullptr;
}

const AVCodec* decoder_for(const CodedVideo& video) {
  const AVCodecParameters& parameters = *video.parameters;
  if (const char* name = libvpx_decoder(parameters.codec_id);
      name != nullptr && parameters.format == AV_PIX_FMT_YUVA420P) {
    if (const AVCodec* codec = avcodec_find_decoder_by_name(name)) return codec;
    note_loss("{}: its transparency is left out, since this FFmpeg lacks the decoder {}", video.name, name);
  }
  return avcodec_find_decoder(parameters.codec_id);
}

/// FFmpeg gives a blank frame, and no error, for a TIFF that is compressed as JPEG and is no DNG.
///
/// TIFF 6.0, section 2: the first directory has a count, and then entries of a tag, a type, a count and a
/// value.
bool is_jpeg_tiff(std::span<const std::uint8_t> file) {
  constexpr std::size_t kCompression = 259;
  constexpr std::size_t kDngVersion = 50706;
  constexpr std::size_t kJpeg = 7;
  constexpr std::size_t kEntryBytes = 12;
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && at + bytes <= file.size(); ++i)
      value = value << 8 | file[file[0] == 'M' ? at + i : at + bytes - 1 - i];
    return value;
  };
  const std::size_t directory = number(4, 4);
  bool is_jpeg = false;
  for (std::size_t i = 0, at = directory + 2; i < number(directory, 2); ++i, at += kEntryBytes) {
    if (number(at, 2) == kDngVersion) return false;
    if (number(at, 2) == kCompression) is_jpeg = number(at + 8, 2) == kJpeg;
  }
  return is_jpeg;
}

}  // namespace

Decoder::Decoder(const CodedVideo& video)
    : failure_("cannot decode the " + std::string(avcodec_get_name(video.parameters->codec_id)) + " in " +
               video.name) {
  const AVCodec* codec = decoder_for(video);
  if (codec == nullptr) throw Error(failure_ + ": this FFmpeg has no decoder for it");
  context_ = own(avcodec_alloc_context3(codec));
  check(avcodec_parameters_to_context(context_.get(), video.parameters.get()), failure_);
  context_->opaque = this;
  context_->pkt_timebase = video.time_base;
  context_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Else a crop on the left is rounded down.
}

Decoder::Decoder(const CodedVideo& video, int threads) : Decoder(video) {
  context_->thread_count = threads;
  if (video.is_live) context_->thread_type = FF_THREAD_SLICE;
  open();
}

void Decoder::open() {
  check(avcodec_open2(context_.get(), context_->codec, nullptr), failure_);
}

void Decoder::send(const AVPacket& packet) {
  if (context_->codec_id == AV_CODEC_ID_TIFF && is_jpeg_tiff(bytes_of(packet))) {
    if (!std::exchange(said_jpeg_tiff_, true))
      note_loss("{}: FFmpeg reads none that is compressed as JPEG", failure_);
    ++errors_;
  } else if (const int status = avcodec_send_packet(context_.get(), &packet); status < 0) {
    count_error(status);
  } else if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0) {
    ++errors_;
  }
}

void Decoder::drain() {
  draining_ = true;
  if (const int status = avcodec_send_packet(context_.get(), nullptr); status < 0) count_error(status);
}

bool Decoder::receive(AVFrame& frame) {
  for (;;) {
    const int status = avcodec_receive_frame(context_.get(), &frame);
    if (status >= 0) {
      if (logged_errors_.take() || is_damaged(frame)) ++errors_;
      drop_stale_tags(frame);
      return true;
    }
    if (status == AVERROR_EOF || status == AVERROR(EAGAIN)) break;
    count_error(status);
  }
  if (std::exchange(draining_, false)) avcodec_flush_buffers(context_.get());
  return false;
}

/// Where a new SPS states no colours, FFmpeg's H.264 decoder keeps the last one's. So an 8-bit clip that
/// follows a deeper one of HDR would be tone-mapped.
void Decoder::drop_stale_tags(AVFrame& frame) {
  const AVPixFmtDescriptor* layout = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  if (context_->codec_id != AV_CODEC_ID_H264 || layout == nullptr) return;
  if (!is_hdr(frame)) {
    had_deep_hdr_ = false;
  } else if (layout->comp[0].depth > 8) {
    had_deep_hdr_ = true;
  } else if (had_deep_hdr_) {
    frame.color_primaries = AVCOL_PRI_BT709;
    frame.color_trc = AVCOL_TRC_BT709;
    frame.colorspace = static_cast<AVColorSpace>(presumed_matrix(frame.width, frame.height));
  }
}

void Decoder::count_error(int status) {
  if (status == AVERROR(ENOMEM)) check(status, failure_);
  logged_errors_.take();
  ++errors_;
}

}  // namespace vpipe::io
