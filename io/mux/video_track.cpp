#include "io/mux/video_track.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "include/vpipe/io/nal_units.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// Ticks in which both the frame rate and the input's own timestamps are exact, if such are not too fine.
int ticks_per_second(Rational rate, int input_ticks) {
  constexpr std::int64_t kFewest = 10'000;
  constexpr std::int64_t kMost = 240'000;  // Microseconds still round back to these.
  std::int64_t ticks = std::lcm<std::int64_t>(rate.num, input_ticks);
  if (ticks > kMost) ticks = input_ticks <= kMost ? input_ticks : std::min<std::int64_t>(rate.num, kMost);
  return static_cast<int>(ticks * ((kFewest + ticks - 1) / ticks));
}

}  // namespace

std::span<const std::uint8_t> parameter_sets(std::span<const std::uint8_t> packet) {
  std::size_t size = 0;
  for (NalUnits units(packet, 0);;) {
    const auto unit = units.next();
    const int type = unit.empty() ? 1 : unit[0] & 0x1f;
    if (type == 7 || type == 8) size = packet.size() - units.rest().size();
    if (type <= 5) return packet.first(size);
  }
}

bool is_idr(std::span<const std::uint8_t> packet) {
  for (NalUnits units(packet, 0);;) {
    const auto unit = units.next();
    if (const int type = unit.empty() ? 1 : unit[0] & 0x1f; type <= 5) return type == 5;
  }
}

void describe_video(AVStream& stream, const VideoFormat& format, const Container& container,
                    int input_ticks) {
  AVCodecParameters& parameters = *stream.codecpar;
  parameters.codec_type = AVMEDIA_TYPE_VIDEO;
  parameters.codec_id = kOutputCodec;
  parameters.width = format.width;
  parameters.height = format.height;
  parameters.format = AV_PIX_FMT_YUV420P;
  parameters.color_primaries = static_cast<AVColorPrimaries>(format.color.primaries);
  parameters.color_trc = static_cast<AVColorTransferCharacteristic>(format.color.transfer);
  parameters.color_space = static_cast<AVColorSpace>(format.color.matrix);
  parameters.chroma_location = format.color.centred_chroma ? AVCHROMA_LOC_CENTER : AVCHROMA_LOC_LEFT;
  parameters.color_range = format.color.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  parameters.sample_aspect_ratio = {format.sample_aspect.num, format.sample_aspect.den};
  stream.sample_aspect_ratio = parameters.sample_aspect_ratio;
  stream.disposition = AV_DISPOSITION_DEFAULT;
  stream.avg_frame_rate = {format.frame_rate.num, format.frame_rate.den};
  // AVI stores a frame for each tick. Formats that have a clock of their own replace this.
  stream.time_base = std::string_view(container.muxer) == "avi"
                         ? av_inv_q(stream.avg_frame_rate)
                         : AVRational{1, ticks_per_second(format.frame_rate, input_ticks)};
}

VideoTrack::VideoTrack(AVStream& stream, const VideoFormat& format, const Container& container,
                       int input_ticks)
    : parameters_(*stream.codecpar),
      has_one_header_(container.kind != Container::Kind::other && !container.is_transport_stream()),
      holds_last_(container.is_iso() && !container.is_piped),
      period_(av_rescale(AV_TIME_BASE, format.frame_rate.den, format.frame_rate.num)) {
  describe_video(stream, format, container, input_ticks);
}

void VideoTrack::take_header(const Packet& first) {
  if (parameter_sets(first.data).empty()) throw UsageError("the first packet to write is no key frame");
  set_extradata(parameters_, parameter_sets(first.data));
  first_pts_ = first.pts;
  first_delay_ = first.pts - first.dts;
  // A pause after the first frame makes this long, and most containers would start as much later.
  delay_ = first_delay_ > 4 * period_ ? 2 * period_ : first_delay_;
}

void VideoTrack::write(const Packet& packet, const TrackWriter::Emit& emit) {
  if (packet_->data != nullptr) emit(*packet_);
  auto data = packet.data;
  const auto header = extradata_of(parameters_);
  if (has_one_header_ && std::ranges::equal(parameter_sets(data), header)) data = data.subspan(header.size());
  set_bytes(*packet_, data);
  packet_->pts = packet.pts;
  packet_->dts = packet.dts < first_pts_ && first_delay_ > 0
                     ? first_pts_ - av_rescale(first_pts_ - packet.dts, delay_, first_delay_)
                     : packet.dts;
  packet_->duration = packet.duration > 0 ? packet.duration : period_;
  packet_->flags = packet.keyframe ? AV_PKT_FLAG_KEY : 0;
  end_ = std::max(end_, packet.pts + packet_->duration);
  if (!holds_last_) emit(*packet_);
}

/// An MP4 track is as long as its steps in decoding time. Those lag by the frames that are reordered, and so
/// would miss a pause among the last of them.
void VideoTrack::finish(const TrackWriter::Emit& emit) {
  if (packet_->data == nullptr) return;
  packet_->dts = std::max(packet_->dts, packet_->pts - delay_);
  packet_->duration = std::max(packet_->duration, end_ - delay_ - packet_->dts);
  emit(*packet_);
}

}  // namespace vpipe::io
