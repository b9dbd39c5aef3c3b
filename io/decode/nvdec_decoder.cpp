#include "io/decode/nvdec_decoder.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "include/vpipe/io/nal_units.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

bool is_420(int format, AVCodecID codec) {
  return format == AV_PIX_FMT_YUV420P || format == AV_PIX_FMT_YUVJ420P ||
         (format == AV_PIX_FMT_YUV420P10 && codec != AV_CODEC_ID_H264);
}

/// NVDEC conceals damage without a word, so we look for the kind that needs no decoding to find: the zeros
/// that a lost sector or an unfinished download leaves. No slice may hold three in a row (7.4.1).
bool has_hole(const AVPacket& packet, AVCodecID codec, int length_bytes) {
  constexpr std::uint8_t kHole[] = {0, 0, 0};
  if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC) return false;
  for (NalUnits units(bytes_of(packet), length_bytes);;) {
    auto unit = units.next();
    if (unit.empty()) return false;
    const bool is_slice = codec == AV_CODEC_ID_HEVC ? unit[0] >> 1 < 32 : (unit[0] & 0x1f) <= 5;
    while (!unit.empty() && unit.back() == 0) unit = unit.first(unit.size() - 1);  // Padding.
    if (is_slice && memmem(unit.data(), unit.size(), kHole, sizeof kHole) != nullptr) return true;
  }
}

/// All that a new decoder takes from the container, but for the extradata.
auto key_of(const AVCodecParameters& p) {
  return std::tuple(p.codec_id, p.width, p.height, p.format, p.video_delay, p.color_range, p.color_space,
                    p.color_trc, p.color_primaries, p.sample_aspect_ratio.num, p.sample_aspect_ratio.den);
}

/// Returns the part of the extradata that sets up NVDEC. In H.264's configuration record (ISO 14496-15,
/// 5.3.3.1), that ends before the PPS, which differs between files of one source with their starting QP.
std::span<const std::uint8_t> sequence_headers_of(const AVCodecParameters& parameters) {
  constexpr std::size_t kCountAt = 5;
  const auto record = extradata_of(parameters);
  if (parameters.codec_id != AV_CODEC_ID_H264 || record.size() <= kCountAt || record[0] != 1) return record;
  std::size_t end = kCountAt + 1;
  for (int left = record[kCountAt] & 0x1f; left > 0 && end + 2 <= record.size(); --left)
    end += 2 + (record[end] << 8 | record[end + 1]);
  return record.first(std::min(end, record.size()));
}

}  // namespace

std::optional<std::string> nvdec_obstacle(const AVCodecParameters& parameters) {
  const AVCodecID codec = parameters.codec_id;
  // Older standards leave the rounding of their transform to each decoder.
  if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC && codec != AV_CODEC_ID_VP8 &&
      codec != AV_CODEC_ID_VP9) {
    return "it is " + std::string(avcodec_get_name(codec)) + ", not H.264, HEVC, VP8 or VP9";
  }
  if (!is_420(parameters.format, codec)) {
    const char* name = av_get_pix_fmt_name(static_cast<AVPixelFormat>(parameters.format));
    return "its pixel format is " + std::string(name != nullptr ? name : "unknown");
  }
  if (parameters.width % 2 != 0 || parameters.height % 2 != 0) return "its size is odd";
  if (parameters.field_order > AV_FIELD_PROGRESSIVE) return "it is interlaced";
  return std::nullopt;
}

NvdecDecoder::NvdecDecoder(const CodedVideo& video, int gpu, bool device_frames)
    : Decoder(video),
      parameters_(copy_of(*video.parameters)),
      entries_(*parameters_),
      device_frames_(device_frames) {
  context().hw_device_ctx = open_cuda_device(gpu).release();
  context().get_format = choose_format;
  context().thread_count = 1;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
  context().hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;  // We copy each frame out at once.
#endif
  const RelaxedCapture relaxed;
  open();
}

NvdecDecoder::~NvdecDecoder() {
  const RelaxedCapture relaxed;
  close();
}

/// If NVDEC fails to start, libavcodec asks again without it.
AVPixelFormat NvdecDecoder::choose_format(AVCodecContext* context, const AVPixelFormat* formats) {
  auto& self = static_cast<NvdecDecoder&>(*static_cast<Decoder*>(context->opaque));
  bool offered = false;
  for (; *formats != context->sw_pix_fmt && *formats != AV_PIX_FMT_NONE; ++formats) {
    offered |= *formats == AV_PIX_FMT_CUDA;
  }
  if (self.started_ && !self.at_key_frame_ && context->codec_id == AV_CODEC_ID_VP9) {
    self.refusal_ = "NVDEC cannot follow a VP9 picture that changes its size between key frames";
  } else if (offered && is_420(context->sw_pix_fmt, context->codec_id)) {
    return AV_PIX_FMT_CUDA;
  } else if (!self.started_) {
    self.refusal_ = "NVDEC does not take this video, or the driver's libnvcuvid is missing";
  }
  return self.refusal_ != nullptr ? AV_PIX_FMT_NONE : context->sw_pix_fmt;
}

void NvdecDecoder::throw_if_refused() const {
  if (refusal_ != nullptr) throw Error(refusal_);
}

void NvdecDecoder::send(const AVPacket& packet) {
  const RelaxedCapture relaxed;
  drained_ = false;
  at_key_frame_ = (packet.flags & AV_PKT_FLAG_KEY) != 0;
  if (entries_.is_entry(packet)) last_entry_ = own(av_packet_clone(&packet));
  if (has_hole(packet, parameters_->codec_id, entries_.length_bytes())) count_damage();
  std::exchange(extradata_is_new_, false) ? send_with_extradata(packet) : Decoder::send(packet);
  throw_if_refused();
}

void NvdecDecoder::send_with_extradata(const AVPacket& packet) {
  const auto copy = own(av_packet_clone(&packet));
  if (side_data_bytes(*copy, AV_PKT_DATA_NEW_EXTRADATA).empty())
    add_side_data(*copy, AV_PKT_DATA_NEW_EXTRADATA, extradata_of(*parameters_));
  Decoder::send(*copy);
}

/// A drained H.264 decoder makes FFmpeg destroy NVDEC's and start another. So the frames that it holds are
/// pushed out instead, by an IDR picture that is never shown.
void NvdecDecoder::drain() {
  const RelaxedCapture relaxed;
  draining_ = true;
  if (parameters_->codec_id != AV_CODEC_ID_H264 || !last_entry_ || !entries_.is_uniform()) {
    return Decoder::drain();
  }
  last_entry_->flags |= AV_PKT_FLAG_DISCARD;
  last_entry_->pts = last_entry_->dts = AV_NOPTS_VALUE;
  repeats_ = context().has_b_frames;
}

bool NvdecDecoder::receive(AVFrame& frame) {
  const RelaxedCapture relaxed;
  while (!Decoder::receive(frame)) {
    throw_if_refused();
    if (repeats_ == 0) {
      drained_ |= std::exchange(draining_, false);
      return false;
    }
    --repeats_;
    Decoder::send(*last_entry_);
  }
  if (!is_on_device(frame)) return true;
  started_ = true;
  device_frames_ && !is_interlaced(frame) ? copier_.copy_on_device(frame) : copier_.copy_to_host(frame);
  return true;
}

bool NvdecDecoder::can_continue_with(const CodedVideo& video) const {
  return is_reusable() && key_of(*parameters_) == key_of(*video.parameters) &&
         std::ranges::equal(sequence_headers_of(*parameters_), sequence_headers_of(*video.parameters));
}

void NvdecDecoder::continue_with(const CodedVideo& video) {
  if (std::ranges::equal(extradata_of(*parameters_), extradata_of(*video.parameters))) return;
  parameters_ = copy_of(*video.parameters);
  entries_ = EntryPoints(*parameters_);
  last_entry_.reset();
  extradata_is_new_ = true;
}

}  // namespace vpipe::io
